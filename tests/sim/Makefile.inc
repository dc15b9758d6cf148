# The simulator. Its libraries must bear NVIDIA's exact names, so libtool does not build them.
# They are preloaded into mpirun too, so they take no sanitizer.
sim = $(srcdir)/tests/sim
sim_common = tests/sim/machine.c tests/sim/machine.h tests/sim/faults.c tests/sim/faults.h
sim_driver = tests/sim/driver.h tests/sim/driver_pools.c tests/sim/driver_device.c tests/sim/driver_memory.c \
	tests/sim/driver_kernels.c tests/sim/driver_rdma.c tests/sim/driver_regions.c \
	tests/sim/queue.h tests/sim/driver_queue.c tests/sim/driver_event.c tests/sim/driver_copy.c \
	tests/sim/driver_stream.c tests/sim/driver_vmm.c tests/sim/rdma.h src/cuda/kernel_bodies.h \
	src/cuda/direct_bodies.h src/cuda/gather_bodies.h examples/jacobi.h
sim_runtime = tests/sim/runtime.h tests/sim/runtime_device.c tests/sim/runtime_hints.c \
	tests/sim/runtime_launch.c tests/sim/runtime_memory.c
sim_libraries = tests/sim/libcuda.so.1 tests/sim/libnvidia-ml.so.1 \
	tests/sim/libcudart.so.$(CUDA_MAJOR)
sim_link = $(MKDIR_P) tests/sim && $(CC) $(AM_CPPFLAGS) $(CUDA_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) \
	$(CFLAGS) $(LDFLAGS) -fno-sanitize=all -shared -fPIC -fno-strict-aliasing -fvisibility=hidden -Wl,-soname,$(@F) -o $@

tests/sim/libcuda.so.1: $(sim_common) $(sim_driver)
	$(AM_V_CCLD)$(sim_link) $(sim)/machine.c $(sim)/faults.c $(sim)/driver_*.c

tests/sim/libnvidia-ml.so.1: $(sim_common) tests/sim/nvml.c src/cuda/nvml_abi.h
	$(AM_V_CCLD)$(sim_link) $(sim)/machine.c $(sim)/faults.c $(sim)/nvml.c

# NVIDIA gives every symbol a version named after the library.
tests/sim/libcudart.so.$(CUDA_MAJOR): $(sim_runtime) tests/sim/libcuda.so.1
	$(AM_V_CCLD)$(sim_link) $(sim)/runtime_*.c tests/sim/libcuda.so.1 -Wl,--default-symver

sim_libraries += tests/sim/libscarcity.so
tests/sim/libscarcity.so: tests/sim/scarcity.c
	$(AM_V_CCLD)$(sim_link) $(sim)/scarcity.c

if HAVE_UCX
sim_libraries += tests/sim/libpeermem.so
endif
tests/sim/libpeermem.so: tests/sim/peermem.c tests/sim/rdma.h tests/sim/libcuda.so.1
	$(AM_V_CCLD)$(sim_link) $(UCX_CPPFLAGS) $(sim)/peermem.c tests/sim/libcuda.so.1

EXTRA_DIST += tests/sim/peermem.c tests/sim/scarcity.c $(sim_common) $(sim_driver) $(sim_runtime) tests/sim/nvml.c
CLEANFILES += $(sim_libraries)

if HAVE_CUDART
noinst_DATA = $(sim_libraries)
noinst_PROGRAMS += tests/sim/simulate
endif
tests_sim_simulate_SOURCES = tests/sim/simulate.c tests/sim/machine.c
tests_sim_simulate_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS) \
	-DSIM_CUDART='"libcudart.so.$(CUDA_MAJOR)"'
tests_sim_simulate_LDADD = $(HWLOC_LIBS)
