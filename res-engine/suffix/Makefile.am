libengine_la_SOURCES += %D%/check.c %D%/cursor.c %D%/cursor.h %D%/cursor_private.h %D%/decode.c \
	%D%/encode.c %D%/facts.c %D%/file.c %D%/file.h %D%/format.h %D%/names.c %D%/path.c \
	%D%/path.h %D%/replay.c %D%/replay.h %D%/scan.c %D%/schedule.c %D%/schedule.h \
	%D%/threads.c %D%/suffix.c %D%/suffix.h \
	%D%/suffix_private.h %D%/track.c %D%/track.h %D%/waypoints.c %D%/waypoints.h

unit_tests += testsuite/unit/test-suffix-file
testsuite_unit_test_suffix_file_LDADD = $(unit_ldadd)
testsuite_unit_test_suffix_file_CPPFLAGS = $(AM_CPPFLAGS) \
	-DSAMPLE='"$(abs_srcdir)/testsuite/unit/version-1.suffix"'
EXTRA_DIST += testsuite/unit/version-1.suffix

unit_tests += testsuite/unit/test-check
testsuite_unit_test_check_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-cursor
testsuite_unit_test_cursor_LDADD = $(unit_ldadd)
testsuite_unit_test_cursor_SOURCES = testsuite/unit/test-cursor.c testsuite/unit/recording.c \
	testsuite/unit/recording.h
