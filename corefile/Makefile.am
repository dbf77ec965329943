libengine_la_SOURCES += \
	%D%/bits.h \
	%D%/core.c \
	%D%/core.h \
	%D%/error.h \
	%D%/expression.c \
	%D%/expression.h \
	%D%/fdes.c \
	%D%/files.c \
	%D%/image.c \
	%D%/image.h \
	%D%/lines.c \
	%D%/mappings.c \
	%D%/memory.c \
	%D%/modules.c \
	%D%/notes.c \
	%D%/private.h \
	%D%/ranges.c \
	%D%/ranges.h \
	%D%/reader.c \
	%D%/reader.h \
	%D%/registers.c \
	%D%/registers.h \
	%D%/signal_frame.c \
	%D%/symbols.c \
	%D%/symbols.h \
	%D%/text.c \
	%D%/text.h \
	%D%/threading.c \
	%D%/unwind.c \
	%D%/unwind.h \
	%D%/xsave.c \
	%D%/xsave.h

unit_tests += testsuite/unit/test-ranges
testsuite_unit_test_ranges_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-reader
testsuite_unit_test_reader_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-unwind
testsuite_unit_test_unwind_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-core
testsuite_unit_test_core_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-real-cores
testsuite_unit_test_real_cores_CPPFLAGS = $(AM_CPPFLAGS) \
	-DDUMPER_SOURCE='"$(abs_srcdir)/testsuite/unit/dumper.c"'
testsuite_unit_test_real_cores_LDADD = $(unit_ldadd)
EXTRA_DIST += testsuite/unit/dumper.c
