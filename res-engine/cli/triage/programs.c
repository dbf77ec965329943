/* `res triage-programs`: tells which of the paths on standard input are programs, libraries or
 * debug files. */
#include "cli/triage/triage.h"
#include "corefile/image.h"

GStrv triage_read_items(void) {
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    g_autofree char *item = NULL;
    for (size_t room = 0; getdelim(&item, &room, '\0', stdin) > 0;)
        g_strv_builder_add(items, item);
    return g_strv_builder_end(items);
}

CliStatus cli_triage_programs(char **argv G_GNUC_UNUSED) {
    g_auto(GStrv) paths = triage_read_items();
    const ResReport report = {.out = stdout, .json = true};
    for (json_int_t i = 0; paths[i]; i++) {
        g_autoptr(ResImage) image = res_image_open(paths[i], NULL);
        unsigned type = image ? image->headers.file.e_type : ET_NONE;
        if (type == ET_EXEC || type == ET_DYN || type == ET_REL)
            res_report_object(&report, json_pack("{s:I, s:s, s:b}", "index", i, "build_id",
                                                 image->build_id ? image->build_id : "", "debug",
                                                 res_image_section(image, ".debug_info") != NULL));
    }
    return CLI_DONE;
}
