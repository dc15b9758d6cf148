templates = packaging/gpupath.pc.in packaging/gpupath-mpi.pc.in packaging/gpupathConfig.cmake.in \
	packaging/gpupathConfigVersion.cmake.in
EXTRA_DIST += $(templates) packaging/gpupath.bash packaging/manual.sh

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/gpupath.pc packaging/gpupath-mpi.pc

cmakedir = $(libdir)/cmake/gpupath
cmake_DATA = packaging/gpupathConfig.cmake packaging/gpupathConfigVersion.cmake

$(pkgconfig_DATA) $(cmake_DATA): $(templates) Makefile
	$(AM_V_GEN)$(MKDIR_P) packaging && sed -e 's|[@]PACKAGE_VERSION@|$(PACKAGE_VERSION)|' \
	    -e "s|[@]prefix_from_libdir@|$(call relative,$(libdir),$(prefix))|" \
	    -e "s|[@]includedir_from_libdir@|$(call relative,$(libdir),$(includedir))|" \
	    -e "s|[@]bindir_from_libdir@|$(call relative,$(libdir),$(bindir))|" $(srcdir)/$@.in >$@

# bash-completion finds a file by the command's name.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = packaging/gpupath
packaging/gpupath: packaging/gpupath.bash
	$(AM_V_GEN)$(MKDIR_P) packaging && cp -f $(srcdir)/packaging/gpupath.bash $@

nodist_man_MANS = packaging/gpupath.1 packaging/gpupath.3
make_manual = $(MKDIR_P) packaging && $(SHELL) $(srcdir)/packaging/manual.sh
packaging/gpupath.1: packaging/manual.sh gpupath$(EXEEXT)
	$(AM_V_GEN)$(make_manual) 1 ./gpupath $(PACKAGE_VERSION) '$(docdir)' >$@.tmp && mv $@.tmp $@
packaging/gpupath.3: packaging/manual.sh include/gpupath.h Makefile
	$(AM_V_GEN)$(make_manual) 3 $(srcdir)/include/gpupath.h $(PACKAGE_VERSION) '$(docdir)' >$@.tmp && mv $@.tmp $@

CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA) $(completion_DATA) $(nodist_man_MANS)
