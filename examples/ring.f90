! Device memory from Fortran, in an ordinary MPI program that knows nothing of gpupath.
!
!   mpirun -n 4 gpupath run -- ./ring
!
! Each rank passes a row of its matrix to the next, and then all sum their matrices. It calls CUDA
! through iso_c_binding so that any compiler can build it; CUDA Fortran's device arrays and
! OpenACC's host_data give MPI the same kind of address.
program ring
    use, intrinsic :: iso_c_binding
    use mpi_f08
    implicit none

    interface
        integer(c_int) function cudaGetDeviceCount(count) bind(c, name="cudaGetDeviceCount")
            import
            integer(c_int) :: count
        end function
        integer(c_int) function cudaSetDevice(gpu) bind(c, name="cudaSetDevice")
            import
            integer(c_int), value :: gpu
        end function
        integer(c_int) function cudaMalloc(address, bytes) bind(c, name="cudaMalloc")
            import
            type(c_ptr) :: address
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function cudaMemcpy(to, from, bytes, kind) bind(c, name="cudaMemcpy")
            import
            type(c_ptr), value :: to, from
            integer(c_size_t), value :: bytes
            integer(c_int), value :: kind
        end function
    end interface

    integer, parameter :: n = 512, any_direction = 4
    integer(c_size_t), parameter :: bytes = 8 * n * n
    real(c_double), target, save :: host(n, n)
    real(c_double), pointer, contiguous :: matrix(:, :) ! on the GPU: the CPU may not touch it
    type(c_ptr) :: address
    type(MPI_Datatype) :: row
    integer :: rank, ranks, gpus, wrong, i

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call check(cudaGetDeviceCount(gpus))
    call check(cudaSetDevice(mod(rank, gpus)))
    call check(cudaMalloc(address, bytes))
    call c_f_pointer(address, matrix, [n, n])
    host = spread([(rank * n + i, i = 1, n)], 2, n)
    call check(cudaMemcpy(address, c_loc(host), bytes, any_direction))

    call MPI_Type_vector(n, 1, n, MPI_DOUBLE_PRECISION, row)
    call MPI_Type_commit(row)
    call MPI_Sendrecv(matrix(n, 1), 1, row, mod(rank + 1, ranks), 0, matrix(1, 1), 1, row, &
                      mod(rank + ranks - 1, ranks), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Allreduce(MPI_IN_PLACE, matrix, n * n, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)

    call check(cudaMemcpy(c_loc(host), address, bytes, any_direction))
    wrong = count(nint(host) /= spread(n * ranks * (ranks - 1) / 2 + ranks * [n, (i, i = 2, n)], 2, n))
    call MPI_Allreduce(MPI_IN_PLACE, wrong, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    if (rank == 0) print "(a, i0, a, i0, a)", "ring: ", ranks, " ranks, ", wrong, " wrong values"
    call MPI_Finalize()
    if (wrong /= 0) stop 1

contains

    subroutine check(error)
        integer(c_int), intent(in) :: error
        if (error == 0) return
        print "(a, i0)", "ring: CUDA error ", error
        call MPI_Abort(MPI_COMM_WORLD, 1)
    end subroutine

end program
