# The tests that drive res and gdb.  scripts/test runs them, with pytest.
EXTRA_DIST += $(srcdir)/%D%/*.py %D%/bench %D%/programs %D%/samples

# The examples for Python use the command, the plugin and the package.
installcheck-local:
	RES='$(bindir)/res' PYTHONPATH='$(pythondir)' \
		$(PYTEST) -q -p no:cacheprovider $(srcdir)/%D%/test_python.py

# `make bench PARTS=answers` runs only some.
.PHONY: bench
bench: all
	PYTHONPATH=$(srcdir)/%D% $(PYTHON) -B -m bench ./res $(PARTS)

# The recorder serves the tests too.  `make calibrate OPTIONS=--help` lists the options.
noinst_PROGRAMS = %D%/calibration/record
testsuite_calibration_record_SOURCES = %D%/calibration/record.c %D%/calibration/dump.c \
	%D%/calibration/dump.h %D%/calibration/glitch.c %D%/calibration/glitch.h \
	%D%/calibration/tracee.c %D%/calibration/tracee.h
testsuite_calibration_record_LDADD = $(DEPS_LIBS)
EXTRA_DIST += $(srcdir)/%D%/calibration/*.py

.PHONY: calibrate
calibrate: all
	PYTHONPATH=$(srcdir)/%D% $(PYTHON) -B -m calibration ./res $(OPTIONS)

.PHONY: calibrate-screen
calibrate-screen: all
	PYTHONPATH=$(srcdir)/%D% $(PYTHON) -B -m calibration.screening ./res $(OPTIONS)

unit_tests += testsuite/unit/test-solver
testsuite_unit_test_solver_LDADD = $(unit_ldadd)

unit_tests += testsuite/unit/test-snapshot
testsuite_unit_test_snapshot_LDADD = $(unit_ldadd)
