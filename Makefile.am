ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(srcdir)/res-engine
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-fno-semantic-interposition $(DEPS_CFLAGS)

# Everything but the commands.  They and the tests link it whole; libres exports only res.h.
noinst_LTLIBRARIES = libengine.la
libengine_la_SOURCES =
libengine_la_LIBADD = $(DEPS_LIBS)
LDADD = libengine.la

bin_PROGRAMS =
EXTRA_DIST = .ci .clang-format .clang-tidy .flake8 .gitignore README.md docs scripts
CLEANFILES =

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +

# Each folder adds its cmocka programs to unit_tests.
unit_tests =
unit_ldadd = libfake.la libengine.la $(CMOCKA_LIBS)
check_LTLIBRARIES = libfake.la
libfake_la_SOURCES = testsuite/unit/fake_core.c testsuite/unit/fake_core.h
if HAVE_CMOCKA
check_PROGRAMS = $(unit_tests)
TESTS = $(unit_tests)
endif

include corefile/Makefile.am
include snapshot/Makefile.am
include res-engine/Makefile.am
include res-engine/ir/Makefile.am
include res-engine/x86/Makefile.am
include res-engine/flow/Makefile.am
include res-engine/models/Makefile.am
include res-engine/crumbs/Makefile.am
include res-engine/suffix/Makefile.am
include res-engine/trail/Makefile.am
include res-engine/search/Makefile.am
include res-engine/forward/Makefile.am
include res-engine/schedule/Makefile.am
include res-engine/could/Makefile.am
include res-engine/reorder/Makefile.am
include res-engine/analysis/Makefile.am
include res-engine/analysis/schedule/Makefile.am
include res-engine/analysis/why/Makefile.am
include res-engine/analysis/plan/Makefile.am
include res-engine/screen/Makefile.am
include res-engine/repro/Makefile.am
include res-engine/cli/Makefile.am
include gdb-plugin/Makefile.am
include python/Makefile.am
include breadcrumbs/Makefile.am
include packaging/Makefile.am
include testsuite/Makefile.am
include testsuite/fuzz/Makefile.am
