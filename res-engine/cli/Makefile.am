bin_PROGRAMS += res
res_SOURCES = %D%/cli.h %D%/gdb.c %D%/main.c %D%/questions.c %D%/rwset.c %D%/suffix.c \
	%D%/synth.c %D%/trace.c %D%/why.c
res_CPPFLAGS = $(AM_CPPFLAGS) -DRES_PLUGIN_DIR='"$(pkglibexecdir)"'
