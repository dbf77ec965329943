libengine_la_SOURCES += %D%/futex.c %D%/futex.h \
	%D%/library.c %D%/library.h %D%/sync.c %D%/sync.h \
	%D%/outputs.c %D%/outputs.h %D%/syscalls.c %D%/syscalls.h

unit_tests += testsuite/unit/test-syscalls
testsuite_unit_test_syscalls_LDADD = $(unit_ldadd)
