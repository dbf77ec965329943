libengine_la_SOURCES += \
	%D%/avoid.c \
	%D%/avoid.h \
	%D%/bug.c \
	%D%/bug.h \
	%D%/conflicts.c \
	%D%/conflicts.h \
	%D%/imagined.c \
	%D%/locks.c \
	%D%/locks.h \
	%D%/races.c \
	%D%/races.h \
	%D%/reads.c \
	%D%/record.c \
	%D%/record.h \
	%D%/stale.c \
	%D%/stale.h \
	%D%/step.c \
	%D%/step.h \
	%D%/sync.c \
	%D%/trial.c \
	%D%/trial.h \
	%D%/writers.c \
	%D%/writers.h
