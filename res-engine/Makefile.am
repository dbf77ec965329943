lib_LTLIBRARIES = libres.la
libres_la_SOURCES = %D%/res.c
libres_la_LIBADD = libengine.la
libres_la_LDFLAGS = -version-info 0:0:0 -Wl,--no-undefined -export-symbols-regex '^res_session_'
include_HEADERS = %D%/res.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = %D%/libres.pc

unit_tests += testsuite/unit/test-libres
testsuite_unit_test_libres_LDADD = libfake.la libres.la libengine.la $(CMOCKA_LIBS)
