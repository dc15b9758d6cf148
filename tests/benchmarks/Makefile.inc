# The programs behind doc/performance.md. They know nothing of gpupath.
benchmarks = $(srcdir)/tests/benchmarks
EXTRA_DIST += tests/benchmarks/collectives.c tests/benchmarks/timing.h \
	tests/benchmarks/compare.py tests/benchmarks/fail.h tests/benchmarks/floors.c \
	tests/benchmarks/sweep.c tests/benchmarks/targets.tsv \
	tests/benchmarks/workload-targets.tsv tests/benchmarks/workloads.cu tests/benchmarks/yardstick.c
benchmark_programs = tests/benchmarks/yardstick tests/benchmarks/floors tests/benchmarks/sweep \
	tests/benchmarks/collectives tests/benchmarks/workloads
CLEANFILES += $(benchmark_programs) tests/benchmarks/workloads.o
compile_benchmark = $(MKDIR_P) $(@D) && $(CC) -O2 $(CUDA_CPPFLAGS) $(MPI_CPPFLAGS) $(LDFLAGS) -o $@ $< \
	$(MPI_LIBS) $(CUDART_LIBS)

tests/benchmarks/yardstick: tests/benchmarks/yardstick.c tests/benchmarks/fail.h
	$(AM_V_CCLD)$(compile_benchmark)

tests/benchmarks/sweep: tests/benchmarks/sweep.c tests/benchmarks/fail.h tests/benchmarks/timing.h
	$(AM_V_CCLD)$(compile_benchmark)

tests/benchmarks/collectives: tests/benchmarks/collectives.c tests/benchmarks/fail.h tests/benchmarks/timing.h
	$(AM_V_CCLD)$(compile_benchmark)

# The toolkit's stub stands for the driver on a machine that has none.
tests/benchmarks/floors: tests/benchmarks/floors.c
	$(AM_V_CCLD)$(compile_benchmark) $(addsuffix /stubs,$(filter -L%,$(CUDART_LIBS))) -lcuda

tests/benchmarks/workloads.o: tests/benchmarks/workloads.cu tests/benchmarks/fail.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) $(NVCCFLAGS) -O2 -arch=all-major -Wno-deprecated-gpu-targets \
	    -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX $(MPI_CPPFLAGS) -c -o $@ $<

tests/benchmarks/workloads: tests/benchmarks/workloads.o
	$(AM_V_CCLD)$(compile_benchmark) -lstdc++

.PHONY: benchmarks compare
benchmarks: $(benchmark_programs)

BENCHMARK = yardstick
compare: all tests/benchmarks/$(BENCHMARK)
	PATH="$(dir $(MPIRUN)):$$PATH" python3 $(benchmarks)/compare.py $(COMPARE) --gpupath ./gpupath \
	    tests/benchmarks/$(BENCHMARK)
