#include "trail/origin.h"

#include "trail/subject.h"

bool res_trail_reaches_origin(ResSuffix *suffix, ResRange follow) {
    g_auto(ResTrail) trail;
    res_trail_init(&trail, suffix);
    if (follow.start < follow.end)
        return res_trail_source(&trail, res_datum_in_memory(0, follow)).kind != RES_SOURCE_EARLIER;

    ResFailure failure = res_failure_read(trail.code);
    g_auto(ResSubject) subject;
    res_subject_init(&subject, &trail, &failure);
    return !subject.lies_earlier;
}
