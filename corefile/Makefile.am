libengine_la_SOURCES += %D%/bits.h %D%/error.h %D%/ranges.c %D%/ranges.h
