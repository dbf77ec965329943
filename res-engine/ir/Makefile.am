libengine_la_SOURCES += %D%/block.c %D%/block.h %D%/bulk.c %D%/code.c %D%/code.h %D%/control.h \
	%D%/interpreter.c %D%/ir.h %D%/journal.c %D%/journal.h %D%/machine.c %D%/machine.h \
	%D%/machine_private.h %D%/memory.c %D%/memory.h %D%/memory_private.h %D%/pages.c \
	%D%/pages.h %D%/walk.c

EXTRA_DIST += testsuite/unit/assembly.h

unit_tests += testsuite/unit/test-memory
testsuite_unit_test_memory_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-machine
testsuite_unit_test_machine_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-interpreter
testsuite_unit_test_interpreter_LDADD = $(unit_ldadd)
