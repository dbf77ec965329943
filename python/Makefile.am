EXTRA_DIST += %D%/folder.py

if HAVE_PYTHON
packagedir = $(pythondir)/res
dist_package_DATA = \
	%D%/res/__init__.py \
	%D%/res/command.py \
	%D%/res/history.py \
	%D%/res/py.typed \
	%D%/res/records.py \
	%D%/res/screening.py

install-data-hook:
	@echo "The res package is in $(pythondir); if Python does not look there, set PYTHONPATH."

uninstall-hook:
	rm -rf $(DESTDIR)$(packagedir)/__pycache__
endif
