libengine_la_SOURCES += \
	%D%/callees.c \
	%D%/callers.c \
	%D%/dominators.c \
	%D%/entries.c \
	%D%/flow.c \
	%D%/flow.h \
	%D%/functions.c \
	%D%/graph.c \
	%D%/graph.h \
	%D%/incoming.c \
	%D%/indirect.c \
	%D%/landing.c \
	%D%/linkage.c \
	%D%/path.c \
	%D%/path.h \
	%D%/private.h \
	%D%/recover.c \
	%D%/routine.c \
	%D%/tables.c \
	%D%/tables.h \
	%D%/values.c \
	res-engine/x86/jumps.c \
	res-engine/x86/jumps.h

unit_tests += testsuite/unit/test-flow
testsuite_unit_test_flow_SOURCES = testsuite/unit/test-flow.c testsuite/unit/flow_fixture.h
testsuite_unit_test_flow_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-flow-tables
testsuite_unit_test_flow_tables_SOURCES = \
	testsuite/unit/test-flow-tables.c testsuite/unit/flow_fixture.h
testsuite_unit_test_flow_tables_LDADD = $(unit_ldadd)
