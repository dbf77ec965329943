/* An invalid free has two halves: the pointer, and the belief that it was the program's to free. */
#include "analysis/why/explanation.h"
#include "trail/branch.h"

/* Adds a link among the others, by its age. */
static void insert_link(Explanation *why, Site site, ResGrade grade, char *what) {
    int index = 1;
    while (index < (int)why->links->len && why_link(why, index)->site.has_position &&
           why_link(why, index)->site.position <= site.position)
        index++;
    Link link = *why_add_link(why, site, grade, what);
    for (int i = (int)why->links->len - 1; i > index; i--)
        *why_link(why, i) = *why_link(why, i - 1);
    *why_link(why, index) = link;
    why->cause += why->cause >= index;
}

void why_add_ownership(Explanation *why) {
    /* A test for NULL, or a function of the program's own, may come between the flag and free. */
    enum { MOST_TRIES = 4 };
    ResTrail *trail = &why->trail;
    const ResSubject *subject = &why->subject;
    ResPosition at = subject->call.position;
    for (unsigned tries = 0; subject->in_call && tries < MOST_TRIES; tries++) {
        ResSource test;
        if (!res_trail_find_decision(trail, &at)) {
            if (!res_trail_leave_frame(trail, &at))
                return;
        } else if (res_trail_find_comparison(trail, at, &test)) {
            ResGrade grade = why_grade_back_to(trail, subject->position, test.position);
            g_autofree char *found = why_flag_text(trail, &test, &grade);
            if (!found)
                continue;
            insert_link(why, why_site_of_step(trail, at), grade,
                        g_strconcat(found, ", and so went on to free the pointer", NULL));
            return;
        }
    }
}
