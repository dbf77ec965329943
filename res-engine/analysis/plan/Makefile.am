libengine_la_SOURCES += \
	%D%/branches.c \
	%D%/loops.c \
	%D%/loops.h \
	%D%/planner.c \
	%D%/planner.h \
	%D%/refine.h \
	%D%/values.c
