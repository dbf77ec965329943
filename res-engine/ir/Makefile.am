libengine_la_SOURCES += %D%/code.c %D%/code.h %D%/ir.h
