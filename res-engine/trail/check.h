/* Which value made the program stop itself. */
#pragma once

#include "trail/subject.h"

/* Follows the operand of the check that led to the subject's position.  If that check is a
 * library's or a header's, follows what the program gave it. */
void res_subject_follow_check(ResSubject *subject, ResTrail *trail);
