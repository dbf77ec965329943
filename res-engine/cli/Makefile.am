bin_PROGRAMS += res
res_SOURCES = %D%/cc.c %D%/cli.h %D%/destination.c %D%/destination.h %D%/doctor.c %D%/gdb.c \
	%D%/main.c %D%/progress.c %D%/progress.h %D%/questions.c %D%/repro.c %D%/rwset.c \
	%D%/schedule.c %D%/screen.c %D%/suffix.c %D%/synth.c %D%/trace.c %D%/unpack.c %D%/why.c
res_SOURCES += %D%/triage/command.c %D%/triage/examine.c %D%/triage/origin.c \
	%D%/triage/places.c %D%/triage/programs.c %D%/triage/triage.h
res_CPPFLAGS = $(AM_CPPFLAGS) -DRES_PLUGIN_DIR='"$(pkglibexecdir)"' \
	-DRES_PYTHON='"$(SYSTEM_PYTHON)"' -DRES_PYTHON_DIR='"$(pythondir)"'
# Those paths change with the prefix.
$(res_OBJECTS): config.status

unit_tests += testsuite/unit/test-destination
testsuite_unit_test_destination_SOURCES = testsuite/unit/test-destination.c %D%/destination.c
testsuite_unit_test_destination_LDADD = $(DEPS_LIBS) $(CMOCKA_LIBS)
