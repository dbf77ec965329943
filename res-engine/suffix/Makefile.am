libengine_la_SOURCES += %D%/check.c %D%/cursor.c %D%/cursor.h %D%/cursor_private.h %D%/facts.c \
	%D%/file.h %D%/names.c %D%/path.c %D%/path.h %D%/replay.c %D%/replay.h %D%/scan.c \
	%D%/suffix.c %D%/suffix.h %D%/suffix_private.h %D%/track.c %D%/track.h
