libengine_la_SOURCES += \
	%D%/arguments.c \
	%D%/assertion.c \
	%D%/blocks.c \
	%D%/chain.c \
	%D%/chain.h \
	%D%/ending.c \
	%D%/exception.c \
	%D%/explain.c \
	%D%/explanation.h \
	%D%/halves.c \
	%D%/headline.c \
	%D%/input.c \
	%D%/kinds.c \
	%D%/lookups.c \
	%D%/misuse.c \
	%D%/overflow.c \
	%D%/ownership.c \
	%D%/print.c \
	%D%/question.c \
	%D%/race.c \
	%D%/recursion.c \
	%D%/site.c \
	%D%/suspects.c \
	%D%/texts.c \
	%D%/waits.c \
	%D%/why.h \
	%D%/words.c
