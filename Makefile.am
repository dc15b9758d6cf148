ACLOCAL_AMFLAGS = -I m4

# Only the layers that may know MPI or CUDA are given their headers.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src -I$(srcdir)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS) $(CODE_CFLAGS)

include_HEADERS = include/gpupath.h
dist_doc_DATA = README.md LICENSE NEWS doc/mpis.md doc/api.md doc/clusters.md doc/findings.md doc/page.md doc/page.png doc/reports.md \
	doc/architecture.md doc/bench.md doc/binding.md doc/calls.md doc/doctor.md \
	doc/files.md doc/limits.md doc/machine.svg doc/nodes.md doc/paths.md \
	doc/performance.md doc/performance.svg doc/receipts.md doc/running.md doc/settings.md doc/testing.md doc/topology.md \
	doc/movers.md doc/watching.md doc/waiting.md doc/rules.md
EXTRA_DIST = autogen.sh quickstart.sh m4/find-cuda.sh src/layers.txt src/libgpupath.map \
	src/loader/libgpupath-mpi.map topology/machines
CLEANFILES =

# An installation's parts find each other by relative paths, so that it can be moved.
relative = `realpath -ms --relative-to='$(1)' '$(2)'`
place_cppflags = -DGP_LIBDIR='"$(libdir)"' \
	-DGP_LIBDIR_FROM_BINDIR=\"$(call relative,$(bindir),$(libdir))\" \
	-DGP_BINDIR_FROM_LIBDIR=\"$(call relative,$(libdir),$(bindir))\"

# What the command shares with the library. No MPI, and no CUDA header.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES = \
	src/base/bus_id.c src/base/bus_id.h src/base/child.c src/base/child.h src/base/clock.h \
	src/base/cpus.c src/base/cpus.h src/base/hash.h src/base/library.c src/base/library.h \
	src/base/intervals.c src/base/intervals.h \
	src/base/libc_iconv.h src/base/list.h src/base/map.c src/base/map.h src/base/node.c src/base/node.h \
	src/base/backoff.h src/base/thread.c src/base/thread.h \
	src/base/memory.c src/base/memory.h src/base/estimator.c src/base/estimator.h \
	src/base/ranks.c src/base/ranks.h src/base/safe_text.c src/base/safe_text.h \
	src/base/shared.h src/base/stack.c src/base/stack.h src/base/stamp.h \
	src/base/settings.c src/base/settings.h src/base/status.c src/base/status.h src/base/sysfile.c \
	src/base/sysfile.h src/base/temporary.c src/base/temporary.h \
	src/base/terms.c src/base/terms.h src/base/traps.h src/base/version.c \
	src/cuda/device_probe.c src/cuda/device_probe.h src/cuda/nvml.c src/cuda/nvml.h src/cuda/nvml_abi.h \
	topology/build.c topology/build.h topology/cards.c topology/cards.h topology/discover.c \
	topology/from_hwloc.c topology/from_nvml.c topology/machine.c topology/machine.h topology/nics.c \
	topology/ports.c topology/ports.h topology/sketch.c topology/sketch.h topology/topo.c \
	topology/topo.h \
	src/plan/candidate.c src/plan/candidate.h \
	src/plan/estimate.c src/plan/estimate.h src/plan/plan.c src/plan/plan.h src/plan/reason.c \
	src/plan/reason.h \
	src/schedule/movement.c src/schedule/node_map.c src/schedule/node_map.h \
	src/schedule/reduction.c src/schedule/schedule.c src/schedule/schedule.h \
	src/record/format.c src/record/format.h src/record/reader.c src/record/reader.h \
	src/record/writer.c src/record/writer.h src/record/facts.c src/record/facts.h src/record/guard.c \
	src/record/guard.h src/record/stay.h src/record/total.h src/record/migrate.c src/record/migrate.h \
	src/findings/finding.c src/findings/finding.h src/findings/rank.c src/findings/rank.h \
	src/findings/mpi_time.c src/findings/mpi_time.h \
	src/findings/symptom.c src/findings/symptom.h src/findings/wording.c \
	topology/export/export.h topology/export/hwloc_layout.c topology/export/hwloc_layout.h \
	topology/export/hwloc_write.c topology/export/xml_write.c \
	src/bind/bind.c src/bind/bind.h src/bind/choose.c src/bind/launch.c
libcore_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS)
libcore_la_LIBADD = $(HWLOC_LIBS) -lm

noinst_LTLIBRARIES += libtransport.la
libtransport_la_SOURCES = \
	src/cuda/buffer.c src/cuda/buffer.h src/cuda/context.c src/cuda/context.h src/cuda/copy.c \
	src/cuda/driver.c src/cuda/driver.h src/cuda/kernel.c src/cuda/kernel_bodies.h \
	src/cuda/kernel_image.h src/cuda/layout.c src/cuda/layout.h src/cuda/scratch.c \
	src/cuda/scratch.h src/cuda/spread.c src/cuda/spread.h src/cuda/direct_bodies.h src/cuda/gather_bodies.h \
	src/cuda/gate.c src/cuda/gate.h src/cuda/idle.c src/cuda/ordering.c src/cuda/launch.c src/cuda/launch.h \
	src/cuda/stall.c src/cuda/stall.h \
	src/transport/peer/peer.h src/transport/peer/kernels.c \
	src/transport/peer/peer.c src/transport/peer/ops.c src/transport/peer/copy.c src/transport/registry/registry.c src/transport/staged/ops.c src/transport/memory/exports.c src/transport/memory/exports.h \
	src/transport/socket.c src/transport/socket.h src/transport/memory/handles.c src/transport/memory/handles.h \
	src/transport/memory/pattern.c src/transport/memory/pattern.h \
	src/transport/peer/check.c src/transport/peer/check.h \
	src/transport/memory/mappings.c src/transport/memory/mappings.h src/transport/ring.c \
	src/transport/ring.h src/transport/staged/staged.c src/transport/staged/staged.h \
	src/transport/staged/receive.c src/transport/staged/send.c src/transport/transport.h
libtransport_la_SOURCES += src/transport/gdr/proof.c src/transport/gdr/proof.h
if HAVE_UCX
libtransport_la_SOURCES += src/transport/gdr/gdr.c src/transport/gdr/ops.c src/transport/gdr/gdr.h src/transport/gdr/registrations.c \
	src/transport/gdr/check.c \
	src/transport/gdr/rails.c src/transport/gdr/read.c src/transport/gdr/ucx.c src/transport/gdr/ucx.h
else
libtransport_la_SOURCES += src/transport/gdr/absent.c
endif
libtransport_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS) $(UCX_CPPFLAGS)
nodist_libtransport_la_SOURCES = kernel_image.c
EXTRA_DIST += src/cuda/embed.sh src/cuda/kernels.cu
CLEANFILES += kernel_image.c kernels.fatbin

# Code for each generation of GPU that this nvcc knows, and PTX for later ones.
kernels.fatbin: src/cuda/kernels.cu src/cuda/kernel_bodies.h src/cuda/direct_bodies.h src/cuda/gather_bodies.h \
		config.status
if HAVE_NVCC
	$(AM_V_GEN)$(NVCC) $(NVCCFLAGS) -arch=all-major -Wno-deprecated-gpu-targets -fatbin \
	    -Xfatbin=-compress-all -o $@ $(srcdir)/src/cuda/kernels.cu
else
	$(AM_V_GEN): >$@
endif

kernel_image.c: kernels.fatbin src/cuda/embed.sh
	$(AM_V_GEN)$(SHELL) $(srcdir)/src/cuda/embed.sh <kernels.fatbin >$@.tmp && mv $@.tmp $@

# Finding the program's MPI, and the engine for it.
noinst_LTLIBRARIES += libloader.la
libloader_la_SOURCES = src/loader/engines.c src/loader/engines.h src/loader/mpi_library.c \
	src/loader/mpi_library.h src/loader/objects.c src/loader/objects.h

# Neither library needs an MPI. The second needs only the C library, since it is loaded ahead of
# everything that a program brings.
lib_LTLIBRARIES = libgpupath.la libgpupath-mpi.la
libgpupath_la_SOURCES = src/api/forward.c src/record/regions.c src/api/sized.h src/api/topology.c
libgpupath_la_LIBADD = libloader.la libcore.la
libgpupath_la_LDFLAGS = -version-info 1:1:1 -Wl,--version-script=$(srcdir)/src/libgpupath.map
EXTRA_libgpupath_la_DEPENDENCIES = src/libgpupath.map

libgpupath_mpi_la_SOURCES = src/base/status.c src/loader/calls.h src/loader/entries.c \
	src/loader/names.c src/loader/names.h src/loader/internal.c src/loader/internal.h \
	src/loader/routes.c src/loader/routes.h src/loader/uct.c src/loader/words.h
libgpupath_mpi_la_CPPFLAGS = $(AM_CPPFLAGS) -DGPUPATH_NO_MPI
libgpupath_mpi_la_LIBADD = lookup.lo libloader.la
libgpupath_mpi_la_LDFLAGS = -version-info 1:0:1 \
	-Wl,--version-script=$(srcdir)/src/loader/libgpupath-mpi.map
EXTRA_libgpupath_mpi_la_DEPENDENCIES = src/loader/libgpupath-mpi.map

# It must end in a tail call, so it takes none of the user's CFLAGS but for their hardening.
EXTRA_DIST += src/loader/lookup.c
lookup.lo: src/loader/lookup.c $(libloader_la_SOURCES) src/loader/routes.h src/loader/calls.h
	$(AM_V_CC)$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile $(CC) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) \
	    $(filter -m% -fcf-protection%,$(CFLAGS)) -g -O2 -c -o $@ $(srcdir)/src/loader/lookup.c

# One engine for each ABI of MPI; src/engine.mk.in has the rules.
# A folder in EXTRA_DIST would also bring the objects that lie under its name in the build tree.
engine_folders = accept bench engine engine/* interpose interpose/* mpi_harness
EXTRA_DIST += $(wildcard $(engine_folders:%=$(srcdir)/src/%/*.[ch])) src/interpose/engine.map \
	src/api/item.c src/api/item.h \
	src/api/messages.c src/api/stream.c src/api/stream.h src/api/stream_op.c src/api/stream_progress.c
engine_needs = engine.mk libgpupath.la libtransport.la libformats.la libloader.la
engine_options = $(if $(AM_V_at),-s) --no-print-directory -f engine.mk AM_CFLAGS='$(AM_CFLAGS)' \
	AM_CPPFLAGS="$(subst \",\\\",$(AM_CPPFLAGS) $(filter-out -DGP_LIBDIR=%,$(place_cppflags)))"
engine_targets = $(ENGINES:%=engine-%)
enginedir = $(libdir)/gpupath

.PHONY: install-engines $(engine_targets)
all-local: $(engine_targets)
$(engine_targets): $(engine_needs)
	$(AM_V_GEN)$(MAKE) $(engine_options) ENGINE=$(@:engine-%=%)

install-exec-local: install-engines
install-engines: $(engine_targets)
	for engine in $(ENGINES); do \
	    from=.libs/gpupath/$$engine to="$(DESTDIR)$(enginedir)/$$engine"; \
	    $(MKDIR_P) "$$to" && $(INSTALL_PROGRAM) $$from/libgpupath-engine.so $$from/bench $$from/accept "$$to" && \
	        $(INSTALL_DATA) $$from/serves "$$to" || exit; \
	done

uninstall-local:
	for engine in $(ENGINES); do rm -rf "$(DESTDIR)$(enginedir)/$$engine"; done

clean-local:
	rm -rf engines

# Reading and drawing machines, apart from the command so that the tests and the fuzzer can link it.
noinst_LTLIBRARIES += libformats.la
libformats_la_SOURCES = \
	topology/formats/formats.h topology/formats/hwloc_extras.c topology/formats/hwloc_nvlinks.c topology/formats/hwloc_read.c \
	topology/formats/hwloc_read.h topology/formats/json_in.c \
	topology/formats/json_in.h topology/formats/json_read.c topology/formats/load.c \
	topology/formats/nccl_read.c topology/formats/reader.c topology/formats/reader.h \
	topology/formats/smi.h topology/formats/smi_affinity.c topology/formats/smi_read.c \
	topology/formats/smi_scan.c topology/formats/text.c topology/formats/text.h \
	topology/formats/xml.c topology/formats/xml.h \
	src/output/json.c src/output/json.h src/output/machine.c src/output/machine.h src/output/svg.c src/output/svg.h src/output/table.c \
	src/output/table.h src/output/topo.h src/output/topo_json.c src/output/topo_svg.c src/output/topo_text.c
libformats_la_CPPFLAGS = $(AM_CPPFLAGS) $(JANSSON_CFLAGS) $(EXPAT_CFLAGS)
libformats_la_LIBADD = libcore.la $(JANSSON_LIBS) $(EXPAT_LIBS)

# Likewise the reports.
noinst_LTLIBRARIES += libreport.la
libreport_la_SOURCES = \
	src/report/clocks.c src/report/clocks.h src/report/forms/expect.c src/report/filter.c \
	src/report/filter.h src/report/forms/forms.h src/report/gauge.c src/report/gauge.h src/report/groups.c \
	src/report/groups.h src/report/join.c src/report/join.h \
	src/report/label.c src/report/label.h src/report/forms/listing.c src/report/matrix.c \
	src/report/matrix.h src/report/nodes.c src/report/nodes.h src/report/pairs.c \
	src/report/pairs.h src/report/pending.c src/report/pending.h src/report/forms/perfetto.c \
	src/report/places.c src/report/places.h src/report/report.c src/report/report.h \
	src/report/rows.c src/report/rows.h src/report/rule.c src/report/rule.h \
	src/report/forms/survey.c src/report/forms/survey.h src/report/forms/tables.c \
	src/report/transfers.c src/report/transfers.h src/report/words.c src/report/words.h \
	src/report/forms/runs.c src/report/identity.c src/report/identity.h src/report/spells.c src/report/spells.h \
	src/report/waiting/arrivals.c src/report/waiting/arrivals.h src/report/waiting/culprits.c \
	src/report/waiting/culprits.h src/report/waiting/history.c src/report/waiting/history.h \
	src/report/waiting/rank_tables.c src/report/waiting/rank_tables.h src/report/waiting/trace.c \
	src/report/waiting/waits.c src/report/waiting/waits.h src/report/waiting/stays.c src/report/waiting/stays.h \
	src/report/html/best.c src/report/html/best.h src/report/html/drawings.c src/report/html/files.h \
	src/report/html/html.c src/report/html/html.h src/report/html/labels.c src/report/html/labels.h \
	src/report/html/page.c src/report/html/page.h src/report/html/parts.h src/report/html/timeline.c \
	src/report/html/totals.c src/report/html/transfers.c src/report/html/waits.c
nodist_libreport_la_SOURCES = page_files.c
libreport_la_CPPFLAGS = $(AM_CPPFLAGS) $(JANSSON_CFLAGS) $(LIBDW_CFLAGS)
libreport_la_LIBADD = libformats.la $(LIBDW_LIBS)

page_files = src/report/page/embed.sh src/report/page/frame.html src/report/page/page.css \
	src/report/page/report.html src/report/page/diff.html src/report/page/common.js \
	src/report/page/table.js src/report/page/verdict.js src/report/page/diff.js src/report/page/run.js \
	src/report/page/filter.js src/report/page/selection.js src/report/page/sums.js src/report/page/chart.js \
	src/report/page/tables.js src/report/page/heat_map.js src/report/page/sizes.js \
	src/report/page/drawing.js src/report/page/lanes.js src/report/page/chain.js \
	src/report/page/timeline.js src/report/page/caveats.js src/report/page/report.js
EXTRA_DIST += $(page_files)
CLEANFILES += page_files.c
page_files.c: $(page_files)
	$(AM_V_GEN)$(SHELL) $(srcdir)/src/report/page/embed.sh >$@.tmp && mv $@.tmp $@

bin_PROGRAMS = gpupath
gpupath_SOURCES = \
	src/doctor/check_gpus.c src/doctor/check_mpi.c src/doctor/check_pcie.c src/doctor/check_software.c \
	src/doctor/checks.h src/doctor/doctor.c src/doctor/doctor.h src/doctor/finding.c src/doctor/gather.c \
	src/cli/cli.h src/cli/diff.c src/cli/doctor.c src/cli/engines.c src/cli/explain.c src/cli/main.c \
	src/cli/report.c src/cli/run.c src/cli/usage.c src/cli/topo.c
gpupath_CPPFLAGS = $(AM_CPPFLAGS) $(JANSSON_CFLAGS) $(place_cppflags)
nodist_gpupath_SOURCES = kernel_image.c
gpupath_LDADD = libreport.la libloader.la

.PHONY: tidy
tidy: config.h
	cd $(srcdir) && find src topology tests examples -name '*.c' | xargs -n 1 -P `nproc` sh -c \
	    'clang-tidy --quiet "$$@" -- -fno-caret-diagnostics -std=c11 -D_GNU_SOURCE -Iinclude -Isrc -I. -I$(abs_builddir) \
	    $(CUDA_CPPFLAGS) $(MPI_CPPFLAGS) $(UCX_CPPFLAGS) $(HWLOC_CFLAGS) \
	    $(JANSSON_CFLAGS) $(EXPAT_CFLAGS) $(LIBDW_CFLAGS) $(CMOCKA_CFLAGS) \
	    -DGP_LIBDIR=\"\" -DGP_LIBDIR_FROM_BINDIR=\"\" -DGP_BINDIR_FROM_LIBDIR=\"\" -DSIM_CUDART=\"\"' sh

include packaging/Makefile.inc
include examples/Makefile.inc
include tests/sim/Makefile.inc
include tests/benchmarks/Makefile.inc
include tests/Makefile.inc
