#include "models/outputs.h"

#include <glib.h>

#define NONE RES_NO_ARGUMENT

/* Where the size depends on a format, one byte is enough to make the value unknown. */
static const ResCallOutputs outputs[] = {
    {"fgets fgets_unlocked getcwd getrandom strftime snprintf vsnprintf __snprintf_chk "
     "__vsnprintf_chk __fgets_chk",
     0, 0, 1, 1},
    {"scanf __isoc99_scanf __isoc23_scanf", 1, 5, 1, NONE},
    {"fscanf sscanf __isoc99_fscanf __isoc99_sscanf __isoc23_fscanf __isoc23_sscanf", 2, 5, 1,
     NONE},
    {"getline getdelim __getdelim", 0, 1, 8, NONE},
    {"strtol strtoll strtoul strtoull strtod strtof __isoc23_strtol __isoc23_strtoll "
     "__isoc23_strtoul __isoc23_strtoull pthread_join",
     1, 1, 8, NONE},
    {"time pipe pipe2 strsep pthread_create", 0, 0, 8, NONE},
    {"strtok_r", 2, 2, 8, NONE},
    {"gettimeofday", 0, 0, 16, NONE},
    {"clock_gettime", 1, 1, 16, NONE},
    {"stat stat64 lstat lstat64 fstat fstat64", 1, 1, 144, NONE},
    {"wait", 0, 0, 4, NONE},
    {"waitpid", 1, 1, 4, NONE},
    {"poll", 0, 0, 8, 1},
    {"epoll_wait", 1, 1, 12, 2},
    {"readlink", 1, 1, 1, 2},
};

const ResCallOutputs *res_call_outputs(const char *name) {
    for (size_t i = 0; name && i < G_N_ELEMENTS(outputs); i++)
        if (res_names_list(outputs[i].names, name))
            return &outputs[i];
    return NULL;
}
