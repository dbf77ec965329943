libengine_la_SOURCES += \
	%D%/decode.c \
	%D%/decode.h \
	%D%/format.h \
	%D%/locator.c \
	%D%/locator.h \
	%D%/locks.c \
	%D%/locks.h \
	%D%/plan.c \
	%D%/plan.h \
	%D%/rings.c \
	%D%/rings.h
