"""CuPy arrays and PyTorch tensors through mpi4py, which needs no change for gpupath.

    mpirun -n 4 gpupath run -- python3 arrays.py [cupy | torch]

Each rank passes an array to the next, and then all sum what they were given.
"""
import sys
from typing import Any, Callable

from mpi4py import MPI

COUNT = 1 << 20


def counting_on_gpu(library: str, rank: int) -> tuple[Any, Callable[[], None]]:
    """Returns 0, 1, 2... on this rank's GPU, and the call that waits for that GPU."""
    if library == "torch":
        import torch

        torch.cuda.set_device(rank % torch.cuda.device_count())
        return torch.arange(COUNT, dtype=torch.float64, device="cuda"), torch.cuda.synchronize
    import cupy

    cupy.cuda.Device(rank % cupy.cuda.runtime.getDeviceCount()).use()
    return cupy.arange(COUNT, dtype=cupy.float64), cupy.cuda.runtime.deviceSynchronize


def main(library: str = "cupy") -> int:
    world = MPI.COMM_WORLD
    rank, ranks = world.rank, world.size
    previous = (rank - 1) % ranks
    counting, synchronise = counting_on_gpu(library, rank)
    mine, given = counting + rank, counting * 0

    # mpi4py does not wait for kernels, so the program must before each call.
    synchronise()
    world.Sendrecv(mine, (rank + 1) % ranks, recvbuf=given, source=previous)
    wrong = int((given != counting + previous).sum())

    synchronise()
    world.Allreduce(MPI.IN_PLACE, given)
    wrong += int((given != counting * ranks + sum(range(ranks))).sum())

    wrong = world.allreduce(wrong)
    if rank == 0:
        print(f"arrays: {library} on {ranks} ranks, {wrong} wrong values")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
