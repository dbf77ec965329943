libengine_la_SOURCES += \
	%D%/compare.c \
	%D%/compare.h \
	%D%/descriptors.c \
	%D%/exec.c \
	%D%/files.c \
	%D%/files.h \
	%D%/guest.c \
	%D%/guest.h \
	%D%/kernel.c \
	%D%/life.c \
	%D%/life.h \
	%D%/loader.c \
	%D%/mend.c \
	%D%/mend.h \
	%D%/paths.c \
	%D%/process.c \
	%D%/proofs.c \
	%D%/proofs.h \
	%D%/tape.c \
	%D%/tape.h \
	%D%/signals.c \
	%D%/space.c \
	%D%/world.c \
	%D%/world.h
