libengine_la_SOURCES += %D%/block.c %D%/block.h %D%/bulk.c %D%/code.c %D%/code.h %D%/control.h \
	%D%/interpreter.c %D%/ir.h %D%/journal.c %D%/journal.h %D%/machine.c %D%/machine.h \
	%D%/machine_private.h %D%/memory.c %D%/memory.h %D%/memory_private.h %D%/pages.c \
	%D%/pages.h %D%/walk.c
