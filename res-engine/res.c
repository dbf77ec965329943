/* The public interface, over the engine's own. */
#include "res.h"

#include "schedule/synthesis.h"
#include "suffix/cursor.h"
#include "suffix/file.h"
#include "x86/x86.h"

G_STATIC_ASSERT((int)RES_GRADE_PROVEN == RES_PROVEN && (int)RES_GRADE_LIKELY == RES_LIKELY &&
                (int)RES_GRADE_GUESSED == RES_GUESSED);

struct ResSession {
    ResCore *core;
    ResCode *code;
    ResSuffix *suffix;
    /* Made on first use. */
    ResSynthesis *synthesis;
    ResCursor *cursors[RES_GRADE_COUNT];
};

/* GLib allocates with malloc, so the caller can free the message without it. */
static void pass_on(const GError *failure, char **error) {
    if (failure && error)
        *error = g_strdup(failure->message);
}

static ResSession *session_new(ResCore *core) {
    if (!core)
        return NULL;
    ResSession *session = g_new0(ResSession, 1);
    session->core = core;
    session->code = res_code_new(core, res_x86_lift);
    session->suffix = res_suffix_new(session->code);
    return session;
}

static void replace_suffix(ResSession *session, ResSuffix *suffix) {
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++)
        g_clear_pointer(&session->cursors[layer], res_cursor_free);
    res_suffix_free(session->suffix);
    session->suffix = suffix;
}

ResSession *res_session_open(const char *program, const char *core, const char *sysroot,
                             char **error) {
    g_autoptr(GError) failure = NULL;
    ResSession *session =
        session_new(res_core_open(program, core, &(ResCoreOptions){.sysroot = sysroot}, &failure));
    pass_on(failure, error);
    return session;
}

ResSession *res_session_load(const char *path, char **error) {
    g_autoptr(GError) failure = NULL;
    ResSession *session = session_new(res_suffix_open_core(path, &failure));
    if (session)
        replace_suffix(session, res_suffix_load(session->code, path, &failure));
    if (failure)
        g_clear_pointer(&session, res_session_free);
    pass_on(failure, error);
    return session;
}

bool res_session_save(const ResSession *session, const char *path, char **error) {
    g_autoptr(GError) failure = NULL;
    bool saved = res_suffix_save(session->suffix, path, &failure);
    pass_on(failure, error);
    return saved;
}

void res_session_free(ResSession *session) {
    if (!session)
        return;
    g_clear_pointer(&session->synthesis, res_synthesis_free);
    replace_suffix(session, NULL);
    res_code_free(session->code);
    res_core_free(session->core);
    g_free(session);
}

const char *const *res_session_warnings(const ResSession *session) {
    return res_core_warnings(session->core);
}

uint64_t res_session_synthesize(ResSession *session, double seconds, uint64_t steps) {
    if (!session->synthesis) {
        session->synthesis = res_synthesis_new(session->code);
        if (res_session_step_count(session) > 0)
            res_synthesis_adopt(session->synthesis, session->suffix);
    }
    ResSearchLimits limits = {.seconds = seconds > 0 ? seconds : 0, .steps = steps};
    res_synthesis_choose_start(&limits, NULL, NULL, NULL);
    replace_suffix(session, res_synthesis_extend(session->synthesis, &limits));
    return res_session_step_count(session);
}

uint64_t res_session_step_count(const ResSession *session) {
    return res_suffix_steps(session->suffix);
}

static ResCursor *cursor_at(ResSession *session, ResGrade layer, ResPosition position) {
    if (!session->cursors[layer])
        session->cursors[layer] = res_cursor_new(session->suffix, layer);
    res_cursor_seek(session->cursors[layer], position);
    return session->cursors[layer];
}

bool res_session_step(ResSession *session, uint64_t position, ResStep *step) {
    const ResSegment *segment = res_suffix_segment_at(session->suffix, position);
    if (!segment)
        return false;
    *step = (ResStep){.pc = res_cursor_registers(cursor_at(session, RES_PROVEN, position))->pc,
                      .lwp = segment->lwp,
                      .grade = (ResSessionGrade)segment->grade,
                      .is_summary = segment->summary != RES_SUMMARY_NONE};
    return true;
}

/* Reads the @size bytes at @where; or, with a @size of 0, that register. */
static ResSessionGrade read_graded(ResSession *session, ResPosition position, uint64_t where,
                                   unsigned size, uint64_t *value) {
    if (position > res_session_step_count(session))
        return RES_GRADE_UNKNOWN;
    const ResSegment *segment = res_suffix_segment_at(session->suffix, position);
    for (ResGrade layer = 0; layer < RES_GRADE_COUNT; layer++) {
        ResCursor *cursor = cursor_at(session, layer, position);
        ResBits bits = size ? res_cursor_load(cursor, where, size)
                            : res_cursor_registers(cursor)->slots[where];
        if (res_bits_is_exact(bits)) {
            *value = bits.value;
            return (ResSessionGrade)MAX(layer, segment ? segment->grade : RES_PROVEN);
        }
    }
    return RES_GRADE_UNKNOWN;
}

ResSessionGrade res_session_register(ResSession *session, uint64_t position, const char *name,
                                     uint64_t *value) {
    for (ResRegister slot = RES_RAX; slot <= RES_R15; slot++)
        if (g_str_equal(name, res_register_name(slot)))
            return read_graded(session, position, slot, 0, value);
    return RES_GRADE_UNKNOWN;
}

ResSessionGrade res_session_memory(ResSession *session, uint64_t position, uint64_t address,
                                   unsigned size, uint64_t *value) {
    if (size == 0 || size > sizeof *value)
        return RES_GRADE_UNKNOWN;
    return read_graded(session, position, address, size, value);
}
