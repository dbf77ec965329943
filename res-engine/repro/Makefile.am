libengine_la_SOURCES += \
	%D%/actors.c \
	%D%/agenda.c \
	%D%/agenda.h \
	%D%/clock.c \
	%D%/comparisons.c \
	%D%/corpus.c \
	%D%/crash.c \
	%D%/crash.h \
	%D%/feed.c \
	%D%/flips.c \
	%D%/formula.c \
	%D%/formula.h \
	%D%/guide.c \
	%D%/guide.h \
	%D%/hunt.c \
	%D%/hunt.h \
	%D%/interruptions.c \
	%D%/likeness.c \
	%D%/listing.c \
	%D%/listing.h \
	%D%/model.c \
	%D%/mutations.c \
	%D%/orders.c \
	%D%/outside.c \
	%D%/plan.c \
	%D%/polish.c \
	%D%/races.c \
	%D%/replica.c \
	%D%/replica.h \
	%D%/repro.h \
	%D%/scenario.c \
	%D%/scenario.h \
	%D%/seeds.c \
	%D%/seeds.h \
	%D%/self.c \
	%D%/shadow.c \
	%D%/shadow.h \
	%D%/shorten.c \
	%D%/shorten.h \
	%D%/solve.c \
	%D%/solve.h \
	%D%/sowing.c \
	%D%/stage.c \
	%D%/stage.h \
	%D%/steering.c \
	%D%/stints.c \
	%D%/strings.c \
	%D%/substitutions.c \
	%D%/taint.c \
	%D%/tally.h \
	%D%/traces.c \
	%D%/transplant.c \
	%D%/variants.c \
	%D%/verdict.c \
	%D%/words.c \
	%D%/words.h \
	res-engine/analysis/reproduction.c \
	res-engine/analysis/reproduction.h

# The assembler takes these in.
EXTRA_DIST += %D%/playback.py %D%/player.py
%D%/plan.lo: $(srcdir)/%D%/playback.py $(srcdir)/%D%/player.py
