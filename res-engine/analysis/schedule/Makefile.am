libengine_la_SOURCES += \
	%D%/columns.c \
	%D%/columns.h \
	%D%/diagnosis.c \
	%D%/events.c \
	%D%/events.h \
	%D%/explain.h \
	%D%/findings.c \
	%D%/graph.c \
	%D%/print.c \
	%D%/projection.c \
	%D%/rows.c \
	%D%/rows.h \
	%D%/schedule.h \
	%D%/waits.c \
	%D%/words.c \
	%D%/words.h
