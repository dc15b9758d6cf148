"""mpi4py on device memory, through the interface that CuPy and PyTorch give it."""
import array
import ctypes
import sys

from mpi4py import MPI

cudart = ctypes.CDLL(sys.argv[1])
COUNT = 100_000
world = MPI.COMM_WORLD
other = 1 - world.rank


class DeviceArray:
    def __init__(self, values):
        self.host = array.array("d", values)
        self.address = ctypes.c_void_p()
        assert cudart.cudaMalloc(ctypes.byref(self.address), ctypes.c_size_t(8 * COUNT)) == 0
        self.copy(self.address, ctypes.c_void_p(self.host.buffer_info()[0]))
        self.__cuda_array_interface__ = {
            "shape": (COUNT,), "typestr": "<f8", "data": (self.address.value, False), "version": 2}

    def copy(self, to, source):
        assert cudart.cudaMemcpy(to, source, ctypes.c_size_t(8 * COUNT), 4) == 0

    def values(self):
        self.copy(ctypes.c_void_p(self.host.buffer_info()[0]), self.address)
        return list(self.host)


def counting(start, step=1):
    return range(start, start + step * COUNT, step)


mine, given = DeviceArray(counting(world.rank)), DeviceArray([0] * COUNT)
request = world.Isend(mine, other, tag=1)
assert world.sendrecv({"from": world.rank}, other, sendtag=2, recvtag=2) == {"from": other}
status = MPI.Status()
world.Mprobe(other, 1, status).Recv(given)
request.Wait()
assert status.Get_count(MPI.DOUBLE) == COUNT
assert given.values() == list(counting(other))

world.Allreduce(MPI.IN_PLACE, given)
assert given.values() == list(counting(1, 2))
world.Ibcast(mine, root=1).Wait()
assert mine.values() == list(counting(1))
