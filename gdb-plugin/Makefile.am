pkglibexec_PROGRAMS = %D%/res-replay
%C%_res_replay_SOURCES = \
	%D%/replay/control.c \
	%D%/replay/control.h \
	%D%/replay/could.c \
	%D%/replay/entries.c \
	%D%/replay/entries.h \
	%D%/replay/history.c \
	%D%/replay/links.c \
	%D%/replay/links.h \
	%D%/replay/loader.c \
	%D%/replay/main.c \
	%D%/replay/objects.c \
	%D%/replay/packets.c \
	%D%/replay/packets.h \
	%D%/replay/position.c \
	%D%/replay/questions.c \
	%D%/replay/registers.c \
	%D%/replay/reports.c \
	%D%/replay/requests.c \
	%D%/replay/requests.h \
	%D%/replay/resume.c \
	%D%/replay/schedule.c \
	%D%/replay/screen.c \
	%D%/replay/session.c \
	%D%/replay/session.h \
	%D%/replay/timeline.c \
	%D%/replay/timeline.h \
	%D%/replay/view.c \
	%D%/replay/view.h \
	%D%/replay/why.c
# The handlers of a table share one signature, and few need all of it.
%C%_res_replay_CFLAGS = $(AM_CFLAGS) -Wno-unused-parameter

# The loader finds the server and the package beside itself.
pluginloaderdir = $(pkglibexecdir)
dist_pluginloader_DATA = %D%/res-gdb.py

plugindir = $(pkglibexecdir)/res_gdb
dist_plugin_DATA = \
	%D%/res_gdb/__init__.py \
	%D%/res_gdb/command.py \
	%D%/res_gdb/commands.py \
	%D%/res_gdb/could.py \
	%D%/res_gdb/expressions.py \
	%D%/res_gdb/libraries.py \
	%D%/res_gdb/mi.py \
	%D%/res_gdb/partial.py \
	%D%/res_gdb/questions.py \
	%D%/res_gdb/schedule.py \
	%D%/res_gdb/screen.py \
	%D%/res_gdb/server.py \
	%D%/res_gdb/session.py \
	%D%/res_gdb/settings.py \
	%D%/res_gdb/stepping.py \
	%D%/res_gdb/style.py \
	%D%/res_gdb/target.py \
	%D%/res_gdb/why.py \
	%D%/res_gdb/window.py

uninstall-local:
	rm -rf $(DESTDIR)$(plugindir)/__pycache__
