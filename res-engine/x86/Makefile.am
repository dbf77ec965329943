libengine_la_SOURCES += %D%/abi.h %D%/x86.h %D%/decode.h %D%/decode.c %D%/builder.h %D%/builder.c \
	%D%/order.c %D%/lifter.h %D%/lift.c %D%/operands.c %D%/flags.c %D%/forget.c \
	%D%/arithmetic.c %D%/shifts.c %D%/bits.c %D%/moves.c %D%/strings.c %D%/control.c \
	%D%/vector.h %D%/vector.c %D%/packed.c %D%/elements.c %D%/shuffles.c %D%/masks.c %D%/text.c \
	%D%/floats.c
