AC_INIT([RES], [0.1.0], [], [res])
AC_CONFIG_SRCDIR([res-engine/res.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AS_CASE(["$prefix$exec_prefix"], [*' '*],
        [AC_MSG_ERROR([libtool cannot install to a path with a space; use a link to it as the prefix])])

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

AC_ARG_WITH([llvm], [AS_HELP_STRING([--without-llvm], [leave out res cc])], [], [with_llvm=check])
AC_ARG_VAR([LLVM_CONFIG], [the llvm-config of the LLVM and clang that res cc is to use])
AC_PATH_PROGS([LLVM_CONFIG], [llvm-config llvm-config-14], [false])
have_llvm=no
AS_IF([test "$with_llvm" != no && CLANG=$("$LLVM_CONFIG" --bindir)/clang && test -x "$CLANG"], [
    AC_SUBST([CLANG])
    AC_SUBST([LLVM_CPPFLAGS], ["-isystem $("$LLVM_CONFIG" --includedir)"])
    AC_SUBST([LLVM_LIBS], [$(echo $("$LLVM_CONFIG" --ldflags --libs --system-libs))])
    res_cppflags=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $LLVM_CPPFLAGS"
    AC_CHECK_HEADER([llvm-c/Transforms/PassBuilder.h], [have_llvm=yes])
    CPPFLAGS=$res_cppflags
])
AS_IF([test "$with_llvm$have_llvm" = yesno],
      [AC_MSG_ERROR([LLVM 14 or its clang is missing; on Debian, install clang and llvm-dev])])
AM_CONDITIONAL([HAVE_LLVM], [test "$have_llvm" = yes])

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
