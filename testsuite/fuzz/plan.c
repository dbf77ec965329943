/* The input is a plan.  One that loads must come through being saved with the same entries. */
#include "fuzz.h"

#include "crumbs/plan.h"

static char *path;

static void prepare(GPtrArray *seeds) {
    static const char seed[] = "res-plan 1\n"
                               "# A remark.\n"
                               "branch  door.c:12  if (door->locked)\r\n"
                               "\n"
                               "skip    my café/other.c:1\n";
    path = g_build_filename(fake_folder(), "plan", NULL);
    g_ptr_array_add(seeds, g_bytes_new(seed, sizeof seed - 1));
}

static bool run(const uint8_t *bytes, size_t size) {
    fake_file_write(path, size ? bytes : (const uint8_t *)"", size);
    g_autoptr(GError) error = NULL;
    g_autoptr(ResPlan) plan = res_plan_load(path, &error);
    g_assert_true(!plan != !error);
    if (!plan)
        return false;
    g_assert_true(res_plan_save(plan, path, NULL));
    g_autoptr(ResPlan) again = res_plan_load(path, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(again->len, ==, plan->len);
    for (guint i = 0; i < plan->len; i++) {
        const ResPlanEntry *before = plan->pdata[i], *after = again->pdata[i];
        g_assert_cmpuint(res_plan_entry_id(after), ==, res_plan_entry_id(before));
        g_assert_cmpstr(after->text, ==, before->text);
        res_plan_entry_names(after, "a/door.c");
    }
    return true;
}

const FuzzTarget fuzz_plan = {"plan", prepare, run};
