/* The reports of `res repro`. */
#pragma once

#include "analysis/report.h"
#include "repro/repro.h"

/* A search, and where its playback is. */
typedef struct {
    const ResReproduction *reproduction;
    const char *script; /* NULL unless there is one */
    double seconds;
} ResReproAttempt;

/* @fixed is the search in a fixed build, or NULL. */
void res_report_reproduction(const ResReport *report, const ResReproAttempt *original,
                             const ResReproAttempt *fixed);
