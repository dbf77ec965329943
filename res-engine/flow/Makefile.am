libengine_la_SOURCES += \
	%D%/callees.c \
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
