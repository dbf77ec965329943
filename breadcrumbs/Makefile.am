# The runtimes go into other people's programs, so they take none of this build's flags.
# The C library's memcpy is faster than the string instruction that gcc would put in its place.
EXTRA_DIST += %D%/runtime/locks.c %D%/runtime/ring.c %D%/runtime/signals.c %D%/runtime/train.c
EXTRA_DIST += %D%/runtime/train.h %D%/runtime/.clang-tidy
runtime_headers = res-engine/crumbs/format.h %D%/runtime/train.h
runtime_objects = %D%/runtime-locks.o %D%/runtime-ring.o %D%/runtime-signals.o %D%/runtime-train.o
runtimedir = $(pkglibexecdir)
runtime_DATA = %D%/libres-locks.so
CLEANFILES += $(runtime_DATA) $(runtime_objects)
.SECONDARY: $(runtime_objects)

%D%/runtime-locks.o: %D%/runtime/locks.c
%D%/runtime-ring.o: %D%/runtime/ring.c
%D%/runtime-signals.o: %D%/runtime/signals.c
%D%/runtime-train.o: %D%/runtime/train.c
$(runtime_objects): $(runtime_headers)
	$(AM_V_CC)$(MKDIR_P) %D% && $(CC) $(AM_CPPFLAGS) -std=c11 -Wall -Wextra -O2 -fPIC \
		-fno-builtin-memcpy -c -o $@ \
		$(srcdir)/%D%/runtime/$$(basename $@ .o | sed s/runtime-//).c

%D%/libres-locks.so: %D%/runtime-locks.o
%D%/libres-ring.so %D%/libres-ring.a: %D%/runtime-ring.o %D%/runtime-signals.o
%D%/libres-train.so %D%/libres-train.a: %D%/runtime-train.o
%D%/libres-locks.so %D%/libres-ring.so %D%/libres-train.so:
	$(AM_V_CCLD)$(CC) -shared -Wl,-z,now,-z,nodelete,-soname,$(@F) -o $@ $^
%D%/libres-ring.a %D%/libres-train.a:
	$(AM_V_AR)rm -f $@ && $(AR) rcs $@ $^

if HAVE_LLVM
runtime_DATA += %D%/libres-ring.a %D%/libres-ring.so %D%/libres-train.a %D%/libres-train.so
pkglibexec_PROGRAMS += %D%/res-cc
man_helpers = %D%/res-cc$(EXEEXT)
endif
%C%_res_cc_SOURCES = \
	%D%/bitcode.c \
	%D%/bitcode.h \
	%D%/cc.h \
	%D%/driver.c \
	%D%/edges.c \
	%D%/edges.h \
	%D%/gotos.c \
	%D%/gotos.h \
	%D%/graph.c \
	%D%/graph.h \
	%D%/instrument.c \
	%D%/main.c \
	%D%/marks.c \
	%D%/marks.h \
	%D%/planned.c \
	%D%/planned.h \
	%D%/profile.c \
	%D%/profile.h \
	%D%/redirect.c \
	%D%/redirect.h \
	%D%/taint.c \
	%D%/taint.h \
	%D%/training.c \
	%D%/training.h
%C%_res_cc_CPPFLAGS = $(AM_CPPFLAGS) $(LLVM_CPPFLAGS) -DRES_CLANG='"$(CLANG)"'
%C%_res_cc_LDADD = libengine.la $(LLVM_LIBS)
