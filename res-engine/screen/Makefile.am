libengine_la_SOURCES += \
	%D%/explorer.c \
	%D%/explorer.h \
	%D%/files.c \
	%D%/flip.h \
	%D%/makers.c \
	%D%/outsiders.c \
	%D%/paths.c \
	%D%/precedent.c \
	%D%/private.h \
	%D%/repair.c \
	%D%/repair.h \
	%D%/report.c \
	%D%/scan.c \
	%D%/screen.c \
	%D%/screen.h \
	%D%/signal.c \
	%D%/value.c \
	%D%/witness.c
