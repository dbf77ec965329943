#include "analysis/tree/signature.h"

#include <string.h>

static const struct {
    const char *prototype, *symbols;
} library[] = {
    {"pu", " malloc _Znwm _Znam __cxa_allocate_exception "},
    {"puu", " calloc aligned_alloc "},
    {"ppu", " realloc "},
    {"vp", " free _ZdlPv _ZdaPv "},
    {"vpu", " _ZdlPvm _ZdaPvm "},
    {"pppu", " memcpy memmove mempcpy "},
    {"ppiu", " memset memchr memrchr "},
    {"ippu", " memcmp "},
    {"us", " strlen "},
    {"usu", " strnlen "},
    {"uss", " strspn strcspn "},
    {"iss", " strcmp strcasecmp strcoll "},
    {"issu", " strncmp strncasecmp "},
    {"sps", " strcpy "},
    {"ppsu", " strncpy "},
    {"sss", " strcat strstr strtok strpbrk "},
    {"ssi", " strchr strrchr "},
    {"ss", " strdup getenv "},
    {"is", " atoi puts unlink "},
    {"lspi", " strtol strtoll "},
    {"lipu", " read write "},
    {"isi", " open open64 "},
    {"ii", " close raise putchar toupper tolower "},
    {"pss", " fopen fopen64 "},
    {"ip", " fclose fflush fgetc getc pthread_mutex_lock pthread_mutex_unlock "},
    {"ip", " pthread_mutex_trylock pthread_rwlock_rdlock pthread_rwlock_wrlock "},
    {"ip", " pthread_rwlock_unlock pthread_cond_signal pthread_cond_broadcast "},
    {"ip", " pthread_barrier_wait sem_wait sem_trywait sem_post "},
    {"ipp", " pthread_cond_wait pthread_join "},
    {"ipppp", " pthread_create "},
    {"spip", " fgets "},
    {"upuup", " fread fwrite "},
    {"vpuup", " qsort "},
    {"ppuiiil", " mmap mmap64 "},
    {"ipu", " munmap "},
    {"i", " rand getpid getchar "},
    {"vi", " exit _exit "},
    {"v", " abort __stack_chk_fail "},
    {"vssis", " __assert_fail "},
    {"vppp", " __cxa_throw "},
};

const char *res_library_prototype(const char *symbol) {
    g_autofree char *word = g_strconcat(" ", symbol, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(library); i++)
        if (strstr(library[i].symbols, word))
            return library[i].prototype;
    return NULL;
}
