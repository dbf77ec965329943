libengine_la_SOURCES += \
	%D%/advance.c %D%/assemble.c %D%/assemble.h %D%/beam.c \
	%D%/beam.h %D%/budget.c %D%/budget.h %D%/choices.c \
	%D%/choices.h %D%/doubts.c %D%/doubts.h %D%/effects.c \
	%D%/effects.h %D%/facts.c %D%/facts.h %D%/footprint.c \
	%D%/footprint.h %D%/frames.c %D%/frames.h %D%/grades.c \
	%D%/grades.h %D%/habits.c %D%/habits.h %D%/loops.c \
	%D%/loops.h %D%/move.h %D%/pieces.c %D%/pieces.h \
	%D%/priors.c %D%/priors.h %D%/prover.c %D%/prover.h \
	%D%/rerun.c %D%/rerun.h %D%/retrace.c %D%/retrace.h \
	%D%/scene.c %D%/scene.h %D%/search.c %D%/search.h \
	%D%/search_private.h %D%/splice.c %D%/splice.h %D%/stale.c \
	%D%/stale.h %D%/start.c %D%/start.h %D%/summaries.c \
	%D%/system_call.c %D%/tree.c %D%/tree.h %D%/unstep.c \
	%D%/walker.c %D%/walker.h %D%/walker_private.h
