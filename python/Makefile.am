if HAVE_PYTHON
packagedir = $(pythondir)/res
dist_package_DATA = \
	%D%/res/__init__.py \
	%D%/res/command.py \
	%D%/res/history.py \
	%D%/res/py.typed \
	%D%/res/records.py

uninstall-hook:
	rm -rf $(DESTDIR)$(packagedir)/__pycache__
endif
