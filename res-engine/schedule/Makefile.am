libengine_la_SOURCES += \
	%D%/actions.c \
	%D%/actions.h \
	%D%/addresses.c \
	%D%/addresses.h \
	%D%/blurs.c \
	%D%/board.c \
	%D%/board.h \
	%D%/calls.c \
	%D%/calls.h \
	%D%/candidates.c \
	%D%/candidates.h \
	%D%/creation.c \
	%D%/creation.h \
	%D%/interleave.c \
	%D%/interleave.h \
	%D%/intrusion.c \
	%D%/intrusion.h \
	%D%/order.c \
	%D%/order.h \
	%D%/orderings.c \
	%D%/passes.c \
	%D%/passes.h \
	%D%/roster.c \
	%D%/roster.h \
	%D%/sharing.c \
	%D%/sharing.h \
	%D%/strand.c \
	%D%/strand.h \
	%D%/synthesis.c \
	%D%/synthesis.h \
	%D%/turns.c \
	%D%/turns.h \
	%D%/weave.c \
	%D%/weave.h

unit_tests += testsuite/unit/test-order testsuite/unit/test-sharing
testsuite_unit_test_order_LDADD = $(unit_ldadd)
testsuite_unit_test_sharing_LDADD = $(unit_ldadd)
