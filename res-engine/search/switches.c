/* Moves one walker from thread to thread. */
#include "search/walker_private.h"

const ResParked *res_walker_parked(const ResWalker *walker, const ResScene *scene) {
    for (uint32_t i = walker->parked.count; i-- > 0;)
        if (walker->parked.items[i].scene == scene)
            return &walker->parked.items[i];
    return NULL;
}

void res_walker_switch(ResWalker *walker, ResScene *scene) {
    ResSnapshot *snapshot = &walker->snapshot;
    RES_PUSH(walker->parked) = (ResParked){.scene = walker->scene, .at = walker->at};
    memcpy(RES_LAST(walker->parked).registers, snapshot->registers, sizeof snapshot->registers);
    const ResParked *parked = res_walker_parked(walker, scene);
    uint64_t steps = walker->at.steps;
    walker->scene = scene;
    walker->at =
        parked ? parked->at
               : (ResWalkerState){.place = res_frames_live_place(scene->frames, 0), .begun = steps};
    walker->at.steps = steps;
    for (unsigned slot = 0; slot < RES_REGISTER_COUNT; slot++) {
        res_snapshot_set_register(snapshot, slot, parked ? parked->registers[slot] : 0);
        if (!parked)
            res_walker_observe(walker, slot, scene->thread->registers.slots[slot]);
    }
}

void res_walker_blur(ResWalker *walker, ResRange range) {
    res_walker_begin(walker, 0, true);
    res_snapshot_clobber(&walker->snapshot, range);
}
