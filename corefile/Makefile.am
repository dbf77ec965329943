libengine_la_SOURCES += \
	%D%/abort_message.c \
	%D%/abort_message.h \
	%D%/apport.c \
	%D%/apport.h \
	%D%/bits.h \
	%D%/caps.h \
	%D%/core.c \
	%D%/core.h \
	%D%/debug_files.c \
	%D%/debug_info.c \
	%D%/debug_info.h \
	%D%/demangle.c \
	%D%/download.c \
	%D%/error.h \
	%D%/expression.c \
	%D%/expression.h \
	%D%/fdes.c \
	%D%/files.c \
	%D%/frame_info.h \
	%D%/frame_rules.c \
	%D%/functions.c \
	%D%/functions.h \
	%D%/globals.c \
	%D%/image.c \
	%D%/image.h \
	%D%/imports.c \
	%D%/lines.c \
	%D%/link_map.c \
	%D%/locations.c \
	%D%/mappings.c \
	%D%/members.c \
	%D%/memory.c \
	%D%/modules.c \
	%D%/musl.c \
	%D%/musl.h \
	%D%/notes.c \
	%D%/pointees.c \
	%D%/private.h \
	%D%/ranges.c \
	%D%/ranges.h \
	%D%/reader.c \
	%D%/reader.h \
	%D%/registers.c \
	%D%/registers.h \
	%D%/scope.h \
	%D%/signal_frame.c \
	%D%/state.h \
	%D%/stream.c \
	%D%/stream.h \
	%D%/symbols.c \
	%D%/symbols.h \
	%D%/text.c \
	%D%/text.h \
	%D%/warn.c \
	%D%/warn.h \
	%D%/threading.c \
	%D%/types.c \
	%D%/types.h \
	%D%/unpack.c \
	%D%/unpack.h \
	%D%/unwind.c \
	%D%/unwind.h \
	%D%/variables.c \
	%D%/variables.h \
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
libfake_la_SOURCES += testsuite/unit/real_core.c testsuite/unit/real_core.h

unit_tests += testsuite/unit/test-variables
testsuite_unit_test_variables_CPPFLAGS = $(AM_CPPFLAGS) \
	-DNAMED_SOURCE='"$(abs_srcdir)/testsuite/unit/named.c"'
testsuite_unit_test_variables_LDADD = $(unit_ldadd)
EXTRA_DIST += testsuite/unit/named.c
