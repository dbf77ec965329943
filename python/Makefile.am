EXTRA_DIST += %D%/folder.py

if HAVE_PYTHON
packagedir = $(pythondir)/res
dist_package_DATA = \
	%D%/res/__init__.py \
	%D%/res/command.py \
	%D%/res/history.py \
	%D%/res/py.typed \
	%D%/res/records.py \
	%D%/res/schedule.py \
	%D%/res/screening.py

triagedir = $(packagedir)/triage
dist_triage_DATA = \
	%D%/res/triage/__init__.py \
	%D%/res/triage/buckets.py \
	%D%/res/triage/cache.py \
	%D%/res/triage/document.py \
	%D%/res/triage/driver.py \
	%D%/res/triage/examine.py \
	%D%/res/triage/files.py \
	%D%/res/triage/findings.py \
	%D%/res/triage/identity.py \
	%D%/res/triage/main.py \
	%D%/res/triage/page.css \
	%D%/res/triage/page.py \
	%D%/res/triage/pools.py \
	%D%/res/triage/progress.py \
	%D%/res/triage/rules.py \
	%D%/res/triage/runner.py \
	%D%/res/triage/sarif.py \
	%D%/res/triage/table.py \
	%D%/res/triage/words.py

install-data-hook:
	@echo "The res package is in $(pythondir); if Python does not look there, set PYTHONPATH."

uninstall-hook:
	rm -rf $(DESTDIR)$(packagedir)/__pycache__ $(DESTDIR)$(triagedir)/__pycache__
endif
