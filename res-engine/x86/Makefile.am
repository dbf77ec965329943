libengine_la_SOURCES += %D%/abi.h %D%/x86.h %D%/decode.h %D%/decode.c %D%/builder.h %D%/builder.c \
	%D%/order.c %D%/lifter.h %D%/lift.c %D%/operands.c %D%/flags.c %D%/forget.c \
	%D%/mentions.c %D%/mentions.h \
	%D%/arithmetic.c %D%/shifts.c %D%/bits.c %D%/moves.c %D%/strings.c %D%/control.c \
	%D%/vector.h %D%/unit.c %D%/unit.h %D%/unit_private.h %D%/x87.c \
	%D%/vector.c %D%/packed.c %D%/elements.c %D%/shuffles.c %D%/masks.c %D%/text.c \
	%D%/floats.c

x86_test_support = testsuite/unit/x86_cpu.c testsuite/unit/x86_cpu.h testsuite/unit/x86_forms.c \
	testsuite/unit/x86_forms.h testsuite/unit/x86_state.c testsuite/unit/x86_state.h

unit_tests += testsuite/unit/test-x86-cpu
testsuite_unit_test_x86_cpu_SOURCES = testsuite/unit/test-x86-cpu.c $(x86_test_support)
testsuite_unit_test_x86_cpu_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-x86-evex
testsuite_unit_test_x86_evex_SOURCES = testsuite/unit/test-x86-evex.c $(x86_test_support)
testsuite_unit_test_x86_evex_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-operator
testsuite_unit_test_operator_SOURCES = testsuite/unit/test-operator.c $(x86_test_support)
testsuite_unit_test_operator_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-x86-lift
testsuite_unit_test_x86_lift_SOURCES = testsuite/unit/test-x86-lift.c $(x86_test_support)
testsuite_unit_test_x86_lift_LDADD = $(unit_ldadd)
