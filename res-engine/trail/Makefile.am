libengine_la_SOURCES += \
	%D%/branch.c \
	%D%/branch.h \
	%D%/dangling.c \
	%D%/dangling.h \
	%D%/failure.c \
	%D%/failure.h \
	%D%/field.c \
	%D%/field.h \
	%D%/freed.c \
	%D%/freed.h \
	%D%/grade.c \
	%D%/heap.c \
	%D%/heap.h \
	%D%/library.c \
	%D%/library.h \
	%D%/lineage.c \
	%D%/lineage.h \
	%D%/origin.c \
	%D%/origin.h \
	%D%/source.c \
	%D%/source.h \
	%D%/subject.c \
	%D%/subject.h \
	%D%/trail.c \
	%D%/trail.h \
	%D%/waits.c \
	%D%/waits.h
