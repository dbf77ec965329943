#include "models/library.h"

#include <glib.h>
#include <string.h>

#define NONE RES_NO_ARGUMENT

static const ResCallModel models[] = {
    /* Those that are given a size here leave the block's contents as they are. */
    {"malloc _Znwm _Znam", RES_CALL_ALLOCATES, NONE, NONE, 0},
    {"aligned_alloc memalign", RES_CALL_ALLOCATES, NONE, NONE, 1},
    {"calloc posix_memalign strdup strndup", RES_CALL_ALLOCATES, NONE, NONE, NONE},
    {"realloc reallocarray", RES_CALL_RESIZES, NONE, NONE, NONE},
    {"free cfree fclose _ZdlPv _ZdlPvm _ZdaPv _ZdaPvm", RES_CALL_FREES, NONE, NONE, NONE},
    {"memcpy memmove mempcpy __memcpy_chk __memmove_chk __mempcpy_chk", RES_CALL_COPIES, 0, 1, 2},
    {"memset __memset_chk", RES_CALL_COPIES, 0, NONE, 2},
    {"bzero explicit_bzero", RES_CALL_COPIES, 0, NONE, 1},
    {"strcpy stpcpy __strcpy_chk __stpcpy_chk", RES_CALL_WRITES_TEXT, 0, 1, NONE},
    {"strncpy stpncpy __strncpy_chk", RES_CALL_WRITES_TEXT, 0, 1, 2},
    {"strcat strncat sprintf vsprintf snprintf vsnprintf __strcat_chk __strncat_chk __sprintf_chk "
     "__vsprintf_chk __snprintf_chk __vsnprintf_chk",
     RES_CALL_WRITES_TEXT, 0, NONE, NONE},
    {"read pread pread64 recv recvfrom __read_chk __recv_chk", RES_CALL_READS_INPUT, 1, NONE, 2},
    {"gets fgets fgets_unlocked __fgets_chk fread fread_unlocked", RES_CALL_READS_INPUT, 0, NONE,
     NONE},
    {"getchar getc fgetc getc_unlocked", RES_CALL_READS_INPUT, NONE, NONE, NONE},
    {"scanf __isoc99_scanf __isoc23_scanf", RES_CALL_READS_INPUT, 1, NONE, NONE},
    {"atoi atol atoll atof strtol strtoll strtoul strtoull strtod strlen strnlen __isoc23_strtol "
     "__isoc23_strtoll __isoc23_strtoul __isoc23_strtoull",
     RES_CALL_PARSES, NONE, 0, NONE},
    {"truncate truncate64 ftruncate ftruncate64", RES_CALL_TRUNCATES, NONE, NONE, 1},
    {"dlclose", RES_CALL_UNLOADS, NONE, NONE, NONE},
};

static const ResCallModel other = {"", RES_CALL_OTHER, NONE, NONE, NONE};

bool res_names_list(const char *names, const char *name) {
    size_t length = strlen(name);
    for (const char *at = names; length && (at = strstr(at, name)); at += length)
        if ((at == names || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

const ResCallModel *res_call_model(const char *name) {
    for (size_t i = 0; name && i < G_N_ELEMENTS(models); i++)
        if (res_names_list(models[i].names, name))
            return &models[i];
    return &other;
}

bool res_call_only_manages_heap(const char *name) {
    const ResCallModel *model = res_call_model(name);
    return (res_call_allocates(model) || res_call_frees(model)) &&
           !res_names_list("posix_memalign fclose", name);
}

bool res_call_fills_block(const char *name, ResFilledSize *size) {
    static const struct {
        const char *names;
        ResFilledSize size;
    } fillers[] = {{"calloc", {0, 1}},
                   {"realloc", {1, 1}},
                   {"reallocarray", {1, 2}},
                   {"strdup strndup", {NONE, NONE}}};
    for (size_t i = 0; name && i < G_N_ELEMENTS(fillers); i++) {
        *size = fillers[i].size;
        if (res_names_list(fillers[i].names, name))
            return true;
    }
    return false;
}
