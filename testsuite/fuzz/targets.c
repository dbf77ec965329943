#include "fuzz.h"

const FuzzTarget *const fuzz_targets[] = {&fuzz_notes,   &fuzz_frames, &fuzz_suffix,
                                          &fuzz_packets, &fuzz_apport, &fuzz_compressed,
                                          &fuzz_crumbs,  &fuzz_plan,   NULL};
