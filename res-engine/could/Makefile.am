libengine_la_SOURCES += \
	%D%/could.c \
	%D%/could.h \
	%D%/exclude.c \
	%D%/observe.c \
	%D%/pointers.c \
	%D%/pointers.h \
	%D%/preempt.c \
	%D%/preempt.h \
	%D%/private.h \
	%D%/reach.c \
	%D%/reach.h \
	%D%/steer.c
