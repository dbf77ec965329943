check_LTLIBRARIES += libfuzz.la
libfuzz_la_SOURCES = \
	%D%/crumbs.c \
	%D%/explore.c \
	%D%/files.c \
	%D%/frames.c \
	%D%/fuzz.h \
	%D%/notes.c \
	%D%/packed.c \
	%D%/packets.c \
	%D%/plan.c \
	%D%/suffix.c \
	%D%/targets.c \
	testsuite/unit/recording.c
# Flags of its own keep its recording.o apart from that of test-cursor.
libfuzz_la_CFLAGS = $(AM_CFLAGS)
server_objects = $(gdb_plugin_res_replay_OBJECTS:%main.o=)
fuzz_ldadd = libfuzz.la $(server_objects) libfake.la libengine.la
fuzz_ldflags = -Wl,--wrap=res_image_open

unit_tests += %D%/test-fuzz
%C%_test_fuzz_LDADD = $(fuzz_ldadd) $(CMOCKA_LIBS)
%C%_test_fuzz_LDFLAGS = $(fuzz_ldflags)
EXTRA_%C%_test_fuzz_DEPENDENCIES = $(server_objects)

# scripts/fuzz builds this one, with clang.
EXTRA_PROGRAMS = %D%/libfuzzer
%C%_libfuzzer_LDADD = $(fuzz_ldadd)
%C%_libfuzzer_LDFLAGS = $(fuzz_ldflags) -fsanitize=fuzzer
EXTRA_%C%_libfuzzer_DEPENDENCIES = $(server_objects)
CLEANFILES += $(EXTRA_PROGRAMS)

# `make generated OPTIONS=--help` lists the options.
EXTRA_DIST += $(srcdir)/testsuite/generated/*.py testsuite/generated/prelude.h
.PHONY: generated
generated: all
	PYTHONPATH=$(srcdir)/testsuite $(PYTHON) -B -m generated ./res $(OPTIONS)
