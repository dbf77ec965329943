EXTRA_DIST += %D%/make-man %D%/res.bash %D%/res.man \
	debian/changelog debian/control debian/res.links debian/rules debian/source/format

nodist_man1_MANS = res.1
CLEANFILES += res.1
res.1: res$(EXEEXT) $(man_helpers) %D%/make-man %D%/res.man
	$(AM_V_GEN)$(srcdir)/%D%/make-man ./res$(EXEEXT) $(srcdir)/%D%/res.man >$@.new && mv $@.new $@

# bash-completion looks for a file named after the command.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = %D%/res
CLEANFILES += %D%/res
%D%/res: %D%/res.bash
	$(AM_V_GEN)$(MKDIR_P) %D% && cp $(srcdir)/%D%/res.bash $@

# Every page, without a list to keep up.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)'
	$(INSTALL_DATA) $(srcdir)/docs/*.md '$(DESTDIR)$(docdir)'

.PHONY: uninstall-manual installcheck-files
uninstall-local: uninstall-manual
uninstall-manual:
	for page in $(srcdir)/docs/*.md; do rm -f '$(DESTDIR)$(docdir)'/"$${page##*/}"; done

installcheck-local: installcheck-files
installcheck-files:
	RES='$(bindir)/res' RES_PREFIX='$(prefix)' RES_LIBDIR='$(libdir)' CC='$(CC) $(CFLAGS)' \
		RES_TREES='$(abs_top_srcdir):$(abs_top_builddir)' \
		$(PYTEST) -q -p no:cacheprovider $(srcdir)/testsuite/check_installation.py
