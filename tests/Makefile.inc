# Every test speaks TAP, so each of its checks is reported, and skipped, by itself.
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_LOG_DRIVER = $(LOG_DRIVER)
TEST_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = export top_srcdir='$(abs_top_srcdir)' top_builddir='$(abs_top_builddir)' \
	MPIRUN='$(MPIRUN)' MPICC='$(MPICC)' MPICCS='$(MPICCS)' MPIFC='$(MPIFC)' LDFLAGS='$(LDFLAGS)' \
	CUDA_FLAGS='$(CUDA_CPPFLAGS) $(CUDART_LIBS)';

unit_tests = tests/unit/base tests/unit/formats tests/unit/estimator tests/unit/nvml_abi tests/unit/uct_abi tests/unit/plan \
	tests/unit/proof tests/unit/record tests/unit/ring tests/unit/shares \
	tests/unit/states tests/unit/ipc tests/unit/schedules
script_tests = \
	tests/calls/collectives.test tests/calls/datatypes.test tests/calls/languages.test \
	tests/calls/applications.test tests/calls/semantics.test tests/calls/matching.test tests/calls/api.test \
	tests/calls/stalls.test \
	tests/transport/speed.test tests/transport/paths.test tests/transport/memory.test \
	tests/transport/nodes.test tests/transport/gdr.test tests/transport/overlap.test tests/transport/allocators.test \
	tests/safety/field.test tests/safety/faults.test tests/safety/soak.test tests/safety/safety.test \
	tests/report/report.test tests/report/expect.test tests/report/findings.test \
	tests/report/endings.test tests/report/tables.test tests/report/waiting.test tests/page/page.test \
	tests/install/command.test tests/install/install.test tests/install/mpis.test tests/install/tools.test \
	tests/machine/topo.test tests/machine/import.test tests/machine/explain.test \
	tests/machine/doctor.test tests/machine/bind.test \
	tests/watch/bare.test tests/watch/watch.test tests/watch/lanes.test tests/watch/movers.test tests/layers.test
EXTRA_DIST += $(script_tests) tests/harness.sh tests/mpi/matrix.jq tests/mpi/sound.jq tests/data \
	tests/rdma.sh tests/transport/rdma.test tests/fuzz/run.sh tests/fuzz/topology.c tests/fuzz/topology.dict \
	tests/mpi/count_tool.c tests/mpi/no_order_rule.c tests/fuzz/receipts.c tests/fuzz/rule.c tests/sanitize.sh \
	tests/report/same_numbers.py tests/mpi/device_arrays.py tests/mpi/bindings.F90 tests/page/browse.js \
	tests/page/reader.js tests/page/numbers.js tests/page/looks.js \
	tests/page/eslint.config.js tests/page/package.json tests/page/package-lock.json

CLEANFILES += tests/gpu.lock tests/cores.lock tests/*.figures

check_SCRIPTS =
if CAN_TEST
TESTS = $(unit_tests) $(script_tests)
check_PROGRAMS = $(unit_tests) tests/mpi/cases tests/mpi/matching tests/mpi/matrix \
	tests/mpi/datatypes tests/mpi/collectives tests/mpi/bandwidth tests/mpi/startup \
	tests/mpi/observed tests/mpi/stencil tests/mpi/troubles tests/unit/forge tests/sim/cuda_facts \
	tests/mpi/api tests/mpi/brief tests/mpi/field tests/mpi/field_static tests/mpi/soak tests/unit/queries \
	tests/mpi/watched tests/mpi/lanes tests/mpi/movers tests/mpi/waits
if HAVE_LARGE_COUNTS
check_PROGRAMS += tests/mpi/datatypes_wide tests/mpi/collectives_wide
endif
if HAVE_FORTRAN
check_SCRIPTS += $(fortran_tests)
endif
if HAVE_NVCC
check_SCRIPTS += examples/jacobi-static
endif
check_SCRIPTS += tests/mpi/no_order_rule.so
check_LTLIBRARIES = tests/mpi/libsupport.la tests/mpi/nvtx_tool.la tests/mpi/later_ucx.la \
	tests/mpi/cuda_ucc.la tests/mpi/libmpi_gtl_stand_in.la
else
check-local:
	@echo "The tests need:$(MISSING_FOR_TESTS). Run ./quickstart.sh check." >&2; exit 1
endif

# Over real verbs, which is too slow for `check` where they have to be emulated.
.PHONY: check-rdma
check-rdma: all
	$(MAKE) $(AM_MAKEFLAGS) check TESTS=tests/transport/rdma.test TEST_SUITE_LOG=test-suite-rdma.log

unit_cppflags = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS) $(CMOCKA_CFLAGS)
unit_libs = libcore.la $(CMOCKA_LIBS)
tests_unit_base_SOURCES = tests/unit/base.c tests/unit/unit.h
tests_unit_base_CPPFLAGS = $(unit_cppflags)
tests_unit_base_LDADD = $(unit_libs)
tests_unit_formats_SOURCES = tests/unit/formats.c tests/unit/machines.c tests/unit/machines.h \
	tests/unit/round_trip.c tests/unit/round_trip.h
tests_unit_formats_CPPFLAGS = $(unit_cppflags) $(JANSSON_CFLAGS) $(HWLOC_CFLAGS)
tests_unit_formats_LDADD = libformats.la $(CMOCKA_LIBS)
tests_unit_shares_CPPFLAGS = $(unit_cppflags)
tests_unit_shares_LDADD = libformats.la $(CMOCKA_LIBS)
tests_unit_forge_LDADD = libformats.la
tests_unit_nvml_abi_CPPFLAGS = $(unit_cppflags)
tests_unit_nvml_abi_LDADD = $(unit_libs)
tests_unit_uct_abi_CPPFLAGS = $(unit_cppflags) $(UCX_CPPFLAGS)
tests_unit_uct_abi_LDADD = $(unit_libs)
tests_unit_estimator_CPPFLAGS = $(unit_cppflags)
tests_unit_estimator_LDADD = $(unit_libs)
tests_unit_plan_CPPFLAGS = $(unit_cppflags)
tests_unit_plan_LDADD = $(unit_libs)
tests_unit_record_CPPFLAGS = $(unit_cppflags)
tests_unit_record_LDADD = $(unit_libs)
tests_unit_proof_CPPFLAGS = $(unit_cppflags)
tests_unit_proof_LDADD = libtransport.la $(unit_libs)
tests_unit_states_SOURCES = tests/unit/states.c src/engine/core/counters.c src/engine/pt2pt/state.c \
	src/engine/control/shm_queue.c
tests_unit_states_CPPFLAGS = $(unit_cppflags)
tests_unit_states_LDADD = libtransport.la $(unit_libs)
tests_unit_ipc_SOURCES = tests/unit/ipc.c src/engine/taps/ipc.c src/engine/taps/sightings.c
tests_unit_ipc_CPPFLAGS = $(unit_cppflags)
tests_unit_ipc_LDADD = libtransport.la $(unit_libs)
tests_unit_schedules_CPPFLAGS = $(unit_cppflags)
tests_unit_schedules_LDADD = $(unit_libs)
tests_unit_ring_CPPFLAGS = $(unit_cppflags)
tests_unit_ring_LDADD = libtransport.la $(unit_libs)

program_cppflags = -D_GNU_SOURCE $(CUDA_CPPFLAGS) $(MPI_CPPFLAGS)
program_libs = tests/mpi/libsupport.la $(MPI_LIBS) $(CUDART_LIBS) -lm
tests_mpi_libsupport_la_SOURCES = tests/mpi/support.c tests/mpi/support.h tests/mpi/bindings_helpers.c
tests_mpi_libsupport_la_CPPFLAGS = $(program_cppflags)
tests_mpi_cases_SOURCES = tests/cases/main.c tests/cases/bounds.c tests/cases/collectives.c \
	tests/cases/communicators.c tests/cases/datatypes.c tests/cases/files.c tests/cases/memory.c \
	tests/cases/nodes.c tests/cases/reach.c tests/cases/refusals.c tests/cases/requests.c \
	tests/cases/in_flight.c tests/cases/scarcity.c tests/cases/semantics.c tests/cases/speed.c \
	tests/cases/overlap.c tests/cases/allocators.c
tests_mpi_cases_CPPFLAGS = $(program_cppflags)
tests_mpi_cases_LDADD = $(program_libs)
tests_mpi_datatypes_SOURCES = tests/mpi/datatypes.c tests/mpi/random.c tests/mpi/random.h
tests_mpi_datatypes_CPPFLAGS = $(program_cppflags)
tests_mpi_datatypes_LDADD = $(program_libs)
tests_mpi_datatypes_wide_SOURCES = $(tests_mpi_datatypes_SOURCES)
tests_mpi_datatypes_wide_CPPFLAGS = $(program_cppflags) -DWIDE
tests_mpi_datatypes_wide_LDADD = $(program_libs)
tests_mpi_collectives_SOURCES = tests/mpi/collectives.c tests/mpi/collectives.h \
	tests/mpi/collectives_calls.c tests/mpi/random.c tests/mpi/random.h
tests_mpi_collectives_CPPFLAGS = $(program_cppflags)
tests_mpi_collectives_LDADD = $(program_libs)
tests_mpi_collectives_wide_SOURCES = $(tests_mpi_collectives_SOURCES)
tests_mpi_collectives_wide_CPPFLAGS = $(program_cppflags) -DWIDE
tests_mpi_collectives_wide_LDADD = $(program_libs)
tests_mpi_matching_CPPFLAGS = $(program_cppflags)
tests_mpi_matching_LDADD = $(program_libs)
tests_mpi_matrix_CPPFLAGS = $(program_cppflags)
tests_mpi_matrix_LDADD = $(program_libs)
tests_mpi_bandwidth_CPPFLAGS = $(program_cppflags)
tests_mpi_bandwidth_LDADD = $(program_libs)
tests_mpi_observed_CPPFLAGS = $(program_cppflags)
tests_mpi_observed_CFLAGS = $(AM_CFLAGS) -g
tests_mpi_observed_LDADD = $(program_libs)
tests_mpi_stencil_CPPFLAGS = $(program_cppflags)
tests_mpi_stencil_LDADD = $(program_libs)
tests_mpi_troubles_CPPFLAGS = $(program_cppflags)
tests_mpi_api_CFLAGS = $(AM_CFLAGS) -g
tests_mpi_troubles_CFLAGS = $(AM_CFLAGS) -g -fno-optimize-sibling-calls
tests_mpi_troubles_LDADD = $(program_libs)
tests_mpi_waits_SOURCES = tests/mpi/waits.c tests/mpi/random.c tests/mpi/random.h
tests_mpi_waits_CPPFLAGS = $(program_cppflags)
tests_mpi_waits_CFLAGS = $(tests_mpi_troubles_CFLAGS)
tests_mpi_waits_LDADD = $(program_libs)
tests_mpi_nvtx_tool_la_CPPFLAGS = $(program_cppflags)
tests_mpi_nvtx_tool_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_mpi_watched_CPPFLAGS = $(program_cppflags)
tests_mpi_watched_LDADD = $(program_libs)
tests_mpi_lanes_CPPFLAGS = $(program_cppflags) -I$(srcdir)/src
tests_mpi_lanes_LDADD = tests/mpi/libmpi_gtl_stand_in.la $(program_libs)
tests_mpi_libmpi_gtl_stand_in_la_SOURCES = tests/mpi/runtime_copy.c tests/mpi/runtime_copy.h
tests_mpi_libmpi_gtl_stand_in_la_CPPFLAGS = $(program_cppflags)
tests_mpi_libmpi_gtl_stand_in_la_LDFLAGS = -avoid-version -rpath /nowhere
tests_mpi_cuda_ucc_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_mpi_later_ucx_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_mpi_movers_CPPFLAGS = $(program_cppflags)
tests_mpi_movers_LDADD = $(program_libs)
tests_mpi_field_CPPFLAGS = $(program_cppflags)
tests_mpi_field_LDADD = $(program_libs)
tests_mpi_field_static_SOURCES = tests/mpi/field.c
tests_mpi_field_static_CPPFLAGS = $(program_cppflags)
tests_mpi_field_static_LDADD = tests/mpi/libsupport.la $(MPI_LIBS) $(static_cudart_libs)
tests_mpi_api_SOURCES = tests/mpi/api.c tests/mpi/api.h tests/mpi/api_streams.c tests/mpi/api_stalls.c
tests_mpi_api_CPPFLAGS = $(program_cppflags) -I$(srcdir)/include
tests_mpi_api_LDADD = libgpupath.la $(program_libs)
tests_mpi_api_LDFLAGS = -no-install
tests_mpi_brief_CPPFLAGS = $(tests_mpi_api_CPPFLAGS)
tests_mpi_brief_LDADD = $(tests_mpi_api_LDADD)
tests_mpi_brief_LDFLAGS = -no-install
tests_mpi_soak_SOURCES = tests/mpi/soak.c tests/mpi/random.c tests/mpi/random.h
tests_mpi_soak_CPPFLAGS = $(tests_mpi_api_CPPFLAGS)
tests_mpi_soak_LDADD = $(tests_mpi_api_LDADD)
tests_mpi_soak_LDFLAGS = -no-install
tests_unit_queries_CPPFLAGS = $(unit_cppflags) $(MPI_CPPFLAGS)
tests_unit_queries_LDADD = libgpupath.la $(CMOCKA_LIBS)
tests_unit_queries_LDFLAGS = -no-install
tests_mpi_startup_CPPFLAGS = $(program_cppflags)
tests_mpi_startup_LDADD = $(program_libs)
tests_sim_cuda_facts_CPPFLAGS = $(program_cppflags)
tests_sim_cuda_facts_LDADD = $(CUDART_LIBS)

fortran_tests = tests/mpi/bindings_HEADER tests/mpi/bindings_MODULE tests/mpi/bindings_F08
CLEANFILES += $(fortran_tests)
$(fortran_tests): tests/mpi/bindings.F90 tests/mpi/libsupport.la
	$(AM_V_GEN)$(MPIFC) $(FCFLAGS) $(LDFLAGS) -g -D`echo $@ | sed 's/.*_//'` -o $@ $(srcdir)/tests/mpi/bindings.F90 \
	    tests/mpi/.libs/libsupport.a $(CUDART_LIBS)

.PHONY: tests/mpi/no_order_rule.so
CLEANFILES += tests/mpi/no_order_rule.so
tests/mpi/no_order_rule.so: engine-$(FIRST_ENGINE)
	$(AM_V_GEN)$(MAKE) $(engine_options) ENGINE=$(FIRST_ENGINE) $@
