#include "reorder/stale.h"

#include "trail/subject.h"

static void note_access(ResStaleUse *stale, ResPosition position, const ResOpValues *values) {
    stale->used_at = position;
    stale->used = res_range(values->address.value, MAX(values->op->width / 8, 1));
    stale->writes = values->op->code != RES_IR_LOAD;
}

bool res_stale_use_find(const ResRecord *record, ResStaleUse *stale) {
    if (record->failing == RES_NO_MOVE)
        return false;
    g_auto(ResTrail) trail;
    res_trail_init(&trail, record->trail.suffix);
    g_auto(ResSubject) subject;
    res_subject_init(&subject, &trail, &record->failure);
    const ResLineage *lineage = &subject.lineage;
    if (!lineage->is_stale || !lineage->freed.in_history)
        return false;
    *stale = (ResStaleUse){.freed_at = lineage->freed.call.position,
                           .used_at = subject.position,
                           .block = lineage->freed.block.start};
    const ResSource *access =
        lineage->cause > 0 ? &res_lineage_hop(lineage, (unsigned)lineage->cause - 1)->source : NULL;
    if (access)
        note_access(stale, access->position, &access->values);
    else if (record->failure.kind == RES_FAILURE_ACCESS)
        note_access(stale, subject.position, &record->failure.values);
    else if (subject.kind != RES_SUBJECT_BLOCK)
        return false;
    return res_trail_lwp(&trail, stale->freed_at) != res_trail_lwp(&trail, stale->used_at);
}
