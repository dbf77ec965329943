cli_sources = %D%/cli.h %D%/gdb.c %D%/main.c %D%/synth.c %D%/trace.c

# bin_PROGRAMS += res
# res_SOURCES = $(cli_sources)
# res_CPPFLAGS = $(AM_CPPFLAGS) -DRES_PLUGIN_DIR='"$(pkglibexecdir)"'
