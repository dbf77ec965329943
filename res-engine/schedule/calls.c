#include "schedule/calls.h"

#include "suffix/suffix_private.h"
#include "trail/library.h"
#include "x86/abi.h"

/* The steps that are looked through. */
enum { MAX_STEPS = 200000 };

static ResPosition find_return(ResTrail *trail, ResPosition call) {
    if (res_trail_summary(trail, call) == RES_SUMMARY_CALL)
        return call;
    /* A summary may hide calls and returns, so the stack pointer says more than a count of them. */
    ResBits sp = res_trail_register(trail, RES_GUESSED, call, RES_RSP);
    uint64_t slot =
        sp.value -
        (res_trail_instruction(trail, call)->control == RES_CONTROL_CALL ? RES_ABI_WORD : 0);
    const ResThread *thread = res_suffix_find_thread(trail->suffix, res_trail_lwp(trail, call));
    for (ResPosition at = call; at > 0 && res_bits_is_exact(sp); at--) {
        ResBits after = at > 1 ? res_trail_register(trail, RES_GUESSED, at - 1, RES_RSP)
                               : thread->registers.slots[RES_RSP];
        if (res_bits_is_exact(after) && after.value > slot)
            return at;
    }
    return 0;
}

static ResBits best_argument(ResTrail *trail, const ResCall *call, int index) {
    ResBits bits = RES_BITS_UNKNOWN;
    for (ResGrade layer = RES_GRADE_COUNT; layer-- > 0 && !res_bits_is_exact(bits);)
        bits = res_call_argument(trail, layer, call, index);
    return bits;
}

static uint64_t find_object(ResTrail *trail, const ResCall *call, const ResSyncModel *model,
                            ResPosition end) {
    ResBits object = best_argument(trail, call, model->role == RES_SYNC_WAIT);
    if (!res_bits_is_exact(object))
        return 0;
    if (model->role == RES_SYNC_CREATE)
        return res_core_read_word(trail->core, object.value, &object.value) ? object.value : 0;
    if (!model->may_fail || !end)
        return object.value;
    ResBits result =
        res_bits_truncate(res_trail_register_after(trail, RES_GUESSED, end, RES_RAX), 32);
    return res_bits_is_exact(result) && !result.value ? object.value : 0;
}

static bool is_guessed(ResTrail *trail, const ResCall *call, const ResSyncModel *model) {
    return res_trail_step_grade(trail, call->position) == RES_GUESSED &&
           (model->may_fail || res_trail_arrival_grade(trail, call->position) == RES_GUESSED ||
            res_call_argument_grade(trail, call, model->role == RES_SYNC_WAIT) == RES_GUESSED);
}

/* The core has only the last pthread_t that was put in a variable. */
static void forget_earlier_creations(ResSyncCalls *calls, uint32_t first) {
    for (uint32_t i = first; i + 1 < calls->count; i++)
        if (calls->items[i].role == RES_SYNC_CREATE &&
            calls->items[i].object == RES_LAST(*calls).object)
            calls->items[i].object = 0;
}

void res_sync_calls_find(ResSuffix *suffix, ResSyncCalls *calls) {
    g_auto(ResTrail) trail;
    res_trail_init(&trail, suffix);
    uint32_t first = calls->count;
    for (ResPosition at = MIN(trail.steps, MAX_STEPS); at > 0; at--) {
        ResCall call;
        const ResSyncModel *model =
            res_trail_call_at(&trail, at, &call) ? res_sync_model(call.name) : NULL;
        if (!model)
            continue;
        ResPosition end = find_return(&trail, at);
        ResBits argument = best_argument(&trail, &call, 0);
        RES_PUSH(*calls) = (ResSyncCall){
            model->role,
            find_object(&trail, &call, model, end),
            at,
            end,
            is_guessed(&trail, &call, model),
            res_range(argument.value, res_bits_is_exact(argument) ? model->bytes : 0)};
        if (model->role == RES_SYNC_CREATE)
            forget_earlier_creations(calls, first);
        at = MAX(end, 1);
    }
    for (uint32_t last = calls->count; first + 1 < last; first++) {
        ResSyncCall older = calls->items[first];
        calls->items[first] = calls->items[--last];
        calls->items[last] = older;
    }
}
