bin_PROGRAMS += res
res_SOURCES = %D%/cc.c %D%/cli.h %D%/gdb.c %D%/main.c %D%/questions.c %D%/rwset.c %D%/suffix.c \
	%D%/synth.c %D%/trace.c %D%/why.c
res_SOURCES += %D%/screen.c
res_SOURCES += %D%/repro.c
res_SOURCES += %D%/unpack.c
res_CPPFLAGS = $(AM_CPPFLAGS) -DRES_PLUGIN_DIR='"$(pkglibexecdir)"'

res_SOURCES += %D%/schedule.c
res_SOURCES += %D%/destination.c %D%/destination.h %D%/doctor.c
unit_tests += testsuite/unit/test-destination
testsuite_unit_test_destination_SOURCES = testsuite/unit/test-destination.c %D%/destination.c
testsuite_unit_test_destination_LDADD = $(DEPS_LIBS) $(CMOCKA_LIBS)

res_SOURCES += %D%/triage/command.c %D%/triage/examine.c %D%/triage/places.c \
	%D%/triage/programs.c %D%/triage/triage.h
res_CPPFLAGS += -DRES_PYTHON='"$(SYSTEM_PYTHON)"' -DRES_PYTHON_DIR='"$(pythondir)"'
