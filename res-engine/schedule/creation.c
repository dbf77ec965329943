#include "schedule/creation.h"

ResPosition res_creation_newest(const ResStrand *strand) {
    for (uint32_t i = 0; i < strand->calls.count; i++)
        if (strand->calls.items[i].role == RES_SYNC_CREATE)
            return strand->calls.items[i].call;
    return UINT64_MAX;
}

ResPosition res_creation_of(const ResStrand *creator, const ResThread *created) {
    ResPosition oldest = UINT64_MAX;
    for (uint32_t i = 0; i < creator->calls.count; i++) {
        const ResSyncCall *call = &creator->calls.items[i];
        if (call->role != RES_SYNC_CREATE)
            continue;
        if (call->object == created->registers.slots[RES_FS_BASE].value)
            return call->call;
        oldest = call->call;
    }
    return res_scene_is_initial(creator->scene) ? oldest : UINT64_MAX;
}

void res_creation_find_contested(const ResStrand *creator, const ResThread *other,
                                 const ResUsage *usage, ResRanges *contested) {
    ResPosition newest = res_creation_newest(creator), oldest = res_creation_of(creator, other);
    for (uint32_t i = 0; i < creator->touches.count && newest < oldest; i++) {
        const ResTouch *touch = &creator->touches.items[i];
        if (touch->step < newest || touch->step >= oldest)
            continue;
        res_ranges_add_within(contested, &usage->written, touch->range);
        if (touch->writes)
            res_ranges_add_within(contested, &usage->read, touch->range);
    }
}

static unsigned seniority(const ResStrand *strand) {
    return res_creation_newest(strand) == UINT64_MAX ? 0 : 1 + res_scene_is_initial(strand->scene);
}

void res_creation_sort(ResStrand *const *strands, uint32_t count, uint32_t *threads) {
    for (unsigned rank = 0; rank <= 2; rank++)
        for (uint32_t i = 0; i < count; i++)
            if (seniority(strands[i]) == rank)
                *threads++ = i;
}
