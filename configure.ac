AC_INIT([RES], [0.1.0], [], [res])
AC_CONFIG_SRCDIR([res-engine/res.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])

PKG_CHECK_MODULES([DEPS], [glib-2.0 >= 2.74 jansson libarchive libdebuginfod libdw libelf z3 zlib])
AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeFull], [DEPS_LIBS="$DEPS_LIBS -lZydis -lm"],
             [AC_MSG_ERROR([Zydis 4 is missing; on Debian, install libzydis-dev])])
AC_CHECK_LIB([stdc++], [__cxa_demangle], [DEPS_LIBS="$DEPS_LIBS -lstdc++"],
             [AC_MSG_ERROR([libstdc++ is missing; on Debian, install g++])])
AC_CHECK_LIB([iberty], [rust_demangle], [DEPS_LIBS="$DEPS_LIBS -liberty"],
             [AC_MSG_ERROR([libiberty is missing; on Debian, install libiberty-dev])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AM_PATH_PYTHON([3.10], [], [:])
AM_CONDITIONAL([HAVE_PYTHON], [test "$PYTHON" != :])
# Automake's choice is not where Debian's Python looks.
AS_IF([test "$PYTHON" != :], [
    AS_IF([test "$prefix" = NONE], [res_prefix=$ac_default_prefix], [res_prefix=$prefix])
    pythondir='${prefix}'/$("$PYTHON" "$srcdir/python/folder.py" "$res_prefix")
])
# res triage runs under the Python that the system's Dask belongs to.
AC_PATH_PROG([SYSTEM_PYTHON], [python3], [python3], [/usr/bin:$PATH])
AC_CHECK_PROGS([PYTEST], [pytest-3 pytest], [pytest])

AC_CONFIG_LINKS([gdb-plugin/res-gdb.py:gdb-plugin/res-gdb.py])
AC_CONFIG_FILES([Makefile res-engine/libres.pc])
AC_OUTPUT
