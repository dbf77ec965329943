libengine_la_SOURCES += \
	%D%/arguments.c \
	%D%/chain.c \
	%D%/exception.c \
	%D%/explain.c \
	%D%/explanation.h \
	%D%/halves.c \
	%D%/headline.c \
	%D%/input.c \
	%D%/kinds.c \
	%D%/overflow.c \
	%D%/print.c \
	%D%/site.c \
	%D%/stacks.c \
	%D%/suspects.c \
	%D%/why.h \
	%D%/words.c
