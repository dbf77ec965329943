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
    {"qsort qsort_r", 0, 0, RES_BYTES_FOLLOW_COUNT, 1},
    {"frexp frexpf rand_r", 0, 0, 4, NONE},
    {"modf", 0, 0, 8, NONE},
    {"mktime timegm", 0, 0, 56, NONE},
    {"localtime_r gmtime_r", 1, 1, 56, NONE},
    /* libstdc++: the links of a map's nodes and of a list's. */
    {"_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_", 1, 3, 32, NONE},
    {"_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_", 0, 1, 32, NONE},
    {"_ZNSt8__detail15_List_node_base7_M_hookEPS0_", 0, 1, 16, NONE},
};

/* The rest of libstdc++, by how their names begin.  The first that fits counts. */
static const ResCallOutputs families[] = {
    {"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_create", 1, 1, 8, NONE},
    {"_ZNKSt8__detail20_Prime_rehash_policy", 0, 0, 16, NONE},
    /* Reading a number from a stream, and a string. */
    {"_ZNSirs", 1, 1, 1, NONE},
    {"_ZNSi10_M_extract", 1, 1, 1, NONE},
    {"_ZStrs", 1, 1, 32, NONE},
    {"_ZSt7getline", 1, 1, 32, NONE},
    /* A string's methods, unless they are const. */
    {"_ZNSt7__cxx1112basic_string", 0, 0, 32, NONE},
};

const ResCallOutputs *res_call_outputs(const char *name) {
    for (size_t i = 0; name && i < G_N_ELEMENTS(outputs); i++)
        if (res_names_list(outputs[i].names, name))
            return &outputs[i];
    for (size_t i = 0; name && i < G_N_ELEMENTS(families); i++)
        if (g_str_has_prefix(name, families[i].names))
            return &families[i];
    return NULL;
}
