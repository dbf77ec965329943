libengine_la_SOURCES += %D%/operator.h %D%/operator.c %D%/operator-private.h \
	%D%/operator-exact.c %D%/operator-partial.c %D%/operator-packed.c %D%/operator-float.c
