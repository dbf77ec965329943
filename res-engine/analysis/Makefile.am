libengine_la_SOURCES += \
	%D%/alternatives.c \
	%D%/lines.c \
	%D%/overview.c \
	%D%/place.c \
	%D%/place.h \
	%D%/report.h \
	%D%/source.c \
	%D%/source.h \
	%D%/steps.c \
	%D%/style.c \
	%D%/style.h \
	%D%/value.c \
	%D%/value.h
