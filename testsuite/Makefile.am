# The tests that drive res and gdb.  scripts/test runs them, with pytest.
EXTRA_DIST += $(srcdir)/%D%/*.py %D%/bench %D%/programs

# The examples for Python use the command, the plugin and the package.
installcheck-local:
	RES='$(bindir)/res' PYTHONPATH='$(pythondir)' \
		$(PYTEST) -q -p no:cacheprovider $(srcdir)/%D%/test_python.py

# `make bench PARTS=answers` runs only some.
.PHONY: bench
bench: all
	PYTHONPATH=$(srcdir)/%D% $(PYTHON) -B -m bench ./res $(PARTS)
