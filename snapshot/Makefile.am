libengine_la_SOURCES += %D%/operator.h %D%/operator.c %D%/operator-private.h \
	%D%/operator-exact.c %D%/operator-partial.c %D%/operator-packed.c %D%/operator-float.c
libengine_la_SOURCES += %D%/domain.h %D%/infer.c %D%/lists.h %D%/memory.c %D%/smt.c %D%/smt.h \
	%D%/snapshot.c %D%/snapshot.h %D%/solver.c %D%/solver.h %D%/vector.h
