/* C++ and Rust names. */
#include "corefile/symbols.h"
#include "corefile/text.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

/* The Itanium C++ ABI's; its header is C++ only. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
char *__cxa_demangle(const char *mangled, char *buffer, size_t *size, int *status);

/* The last character of @name before @end that is one of @wanted and is outside all brackets. */
static char *last_outside_brackets(char *name, char *end, const char *wanted) {
    int depth = 0;
    while (end-- > name) {
        depth += (strchr(")>}]", *end) != NULL) - (strchr("(<{[", *end) != NULL);
        if (depth == 0 && strchr(wanted, *end))
            return end;
    }
    return NULL;
}

/* "int a::f<int>(int) const [clone .cold]" gives "a::f<int>". */
static char *without_signature(char *name) {
    char *closing = strrchr(name, ')');
    /* Then the parentheses are those of a function or namespace that holds a variable. */
    if (!closing || strstr(closing, "::"))
        return name;
    char *opening = last_outside_brackets(name, closing + 1, "(");
    if (!opening || opening == name)
        return name;
    *opening = '\0';
    /* Only a template has its return type in its name.  An operator's sign is no bracket. */
    char *operator_word = strstr(name, "operator");
    char *space = opening[-1] == '>'
                      ? last_outside_brackets(name, operator_word ? operator_word : opening, " ")
                      : NULL;
    return space ? space + 1 : name;
}

char *res_symbol_text(const char *name) {
    /* First, since Rust's older names are also valid in C++. */
    g_autofree char *path = rust_demangle(name, DMGL_NO_OPTS);
    if (path)
        return res_escape(path);
    char *plain = g_str_has_prefix(name, "_Z") ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
    char *safe = res_escape(plain ? without_signature(plain) : name);
    free(plain);
    return safe;
}
