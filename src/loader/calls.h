/* Every call that an engine wraps on any MPI, with its number of parameters.
 * tests/install/install.test holds this list against the engines and mpi.h. */
#ifndef GP_LOADER_CALLS_H
#define GP_LOADER_CALLS_H

/* A call and its large-count form. */
#define GP_AND_C(X, name, parameters) X(name, parameters) X(name##_c, parameters)

/* clang-format off */
#define GP_WRAPPED_CALLS(X)                                                                       \
    X(MPIX_Allgather_init, 9) X(MPIX_Allgatherv_init, 10) GP_AND_C(X, MPIX_Allreduce_enqueue, 6)  \
    X(MPIX_Allreduce_init, 8) X(MPIX_Alltoall_init, 9) X(MPIX_Alltoallv_init, 11)                 \
    X(MPIX_Alltoallw_init, 11) X(MPIX_Bcast_init, 7) X(MPIX_Exscan_init, 8)                       \
    X(MPIX_GPU_query_support, 2) X(MPIX_Gather_init, 10) X(MPIX_Gatherv_init, 11)                 \
    GP_AND_C(X, MPIX_Irecv_enqueue, 7) GP_AND_C(X, MPIX_Isend_enqueue, 7)                         \
    X(MPIX_Neighbor_allgather_init, 9) X(MPIX_Neighbor_allgatherv_init, 10)                       \
    X(MPIX_Neighbor_alltoall_init, 9) X(MPIX_Neighbor_alltoallv_init, 11)                         \
    X(MPIX_Neighbor_alltoallw_init, 11) X(MPIX_Query_cuda_support, 0)                             \
    GP_AND_C(X, MPIX_Recv_enqueue, 7) X(MPIX_Reduce_init, 9) X(MPIX_Reduce_scatter_block_init, 8) \
    X(MPIX_Reduce_scatter_init, 8) X(MPIX_Scan_init, 8) X(MPIX_Scatter_init, 10)                  \
    X(MPIX_Scatterv_init, 11) GP_AND_C(X, MPIX_Send_enqueue, 6) GP_AND_C(X, MPIX_Stream_irecv, 9) \
    GP_AND_C(X, MPIX_Stream_isend, 9) GP_AND_C(X, MPIX_Stream_recv, 9)                            \
    GP_AND_C(X, MPIX_Stream_send, 8) GP_AND_C(X, MPI_Accumulate, 9) GP_AND_C(X, MPI_Allgather, 7) \
    GP_AND_C(X, MPI_Allgather_init, 9) GP_AND_C(X, MPI_Allgatherv, 8)                             \
    GP_AND_C(X, MPI_Allgatherv_init, 10) GP_AND_C(X, MPI_Allreduce, 6)                            \
    GP_AND_C(X, MPI_Allreduce_init, 8) GP_AND_C(X, MPI_Alltoall, 7)                               \
    GP_AND_C(X, MPI_Alltoall_init, 9) GP_AND_C(X, MPI_Alltoallv, 9)                               \
    GP_AND_C(X, MPI_Alltoallv_init, 11) GP_AND_C(X, MPI_Alltoallw, 9)                             \
    GP_AND_C(X, MPI_Alltoallw_init, 11) GP_AND_C(X, MPI_Bcast, 5) GP_AND_C(X, MPI_Bcast_init, 7)  \
    GP_AND_C(X, MPI_Bsend, 6) GP_AND_C(X, MPI_Bsend_init, 7) GP_AND_C(X, MPI_Buffer_attach, 2)    \
    X(MPI_Cancel, 1) X(MPI_Cart_create, 6) X(MPI_Cart_sub, 3)                                     \
    GP_AND_C(X, MPI_Comm_attach_buffer, 3) X(MPI_Comm_create, 3) X(MPI_Comm_create_from_group, 5) \
    X(MPI_Comm_create_errhandler, 2) X(MPIX_Comm_create_errhandler_x, 4) \
    X(MPI_Comm_create_group, 4) X(MPI_Comm_disconnect, 1) X(MPI_Comm_dup, 2)                      \
    X(MPI_Comm_dup_with_info, 3) X(MPI_Comm_free, 1) X(MPI_Comm_idup, 3)                          \
    X(MPI_Comm_idup_with_info, 4) X(MPI_Comm_set_name, 2) X(MPI_Comm_spawn, 8)                    \
    X(MPI_Comm_spawn_multiple, 9) X(MPI_Comm_split, 4) X(MPI_Comm_split_type, 5)                  \
    X(MPI_Compare_and_swap, 7) X(MPI_Dist_graph_create, 9) X(MPI_Dist_graph_create_adjacent, 10)  \
    GP_AND_C(X, MPI_Exscan, 6) GP_AND_C(X, MPI_Exscan_init, 8) X(MPI_Fetch_and_op, 7)             \
    GP_AND_C(X, MPI_File_iread, 5) GP_AND_C(X, MPI_File_iread_all, 5)                             \
    GP_AND_C(X, MPI_File_iread_at, 6) GP_AND_C(X, MPI_File_iread_at_all, 6)                       \
    GP_AND_C(X, MPI_File_iread_shared, 5) GP_AND_C(X, MPI_File_iwrite, 5)                         \
    GP_AND_C(X, MPI_File_iwrite_all, 5) GP_AND_C(X, MPI_File_iwrite_at, 6)                        \
    GP_AND_C(X, MPI_File_iwrite_at_all, 6) GP_AND_C(X, MPI_File_iwrite_shared, 5)                 \
    GP_AND_C(X, MPI_File_read, 5) GP_AND_C(X, MPI_File_read_all, 5)                               \
    GP_AND_C(X, MPI_File_read_all_begin, 4) X(MPI_File_read_all_end, 3)                           \
    GP_AND_C(X, MPI_File_read_at, 6) GP_AND_C(X, MPI_File_read_at_all, 6)                         \
    GP_AND_C(X, MPI_File_read_at_all_begin, 5) X(MPI_File_read_at_all_end, 3)                     \
    GP_AND_C(X, MPI_File_read_ordered, 5) GP_AND_C(X, MPI_File_read_ordered_begin, 4)             \
    X(MPI_File_read_ordered_end, 3) GP_AND_C(X, MPI_File_read_shared, 5)                          \
    GP_AND_C(X, MPI_File_write, 5) GP_AND_C(X, MPI_File_write_all, 5)                             \
    GP_AND_C(X, MPI_File_write_all_begin, 4) X(MPI_File_write_all_end, 3)                         \
    GP_AND_C(X, MPI_File_write_at, 6) GP_AND_C(X, MPI_File_write_at_all, 6)                       \
    GP_AND_C(X, MPI_File_write_at_all_begin, 5) X(MPI_File_write_at_all_end, 3)                   \
    GP_AND_C(X, MPI_File_write_ordered, 5) GP_AND_C(X, MPI_File_write_ordered_begin, 4)           \
    X(MPI_File_write_ordered_end, 3) GP_AND_C(X, MPI_File_write_shared, 5) X(MPI_Finalize, 0)     \
    X(MPI_Free_mem, 1) GP_AND_C(X, MPI_Gather, 8) GP_AND_C(X, MPI_Gather_init, 10)                \
    GP_AND_C(X, MPI_Gatherv, 9) GP_AND_C(X, MPI_Gatherv_init, 11) GP_AND_C(X, MPI_Get, 8)         \
    GP_AND_C(X, MPI_Get_accumulate, 12) X(MPI_Graph_create, 6) GP_AND_C(X, MPI_Iallgather, 8)     \
    GP_AND_C(X, MPI_Iallgatherv, 9) GP_AND_C(X, MPI_Iallreduce, 7) GP_AND_C(X, MPI_Ialltoall, 8)  \
    GP_AND_C(X, MPI_Ialltoallv, 10) GP_AND_C(X, MPI_Ialltoallw, 10) GP_AND_C(X, MPI_Ibcast, 6)    \
    GP_AND_C(X, MPI_Ibsend, 7) GP_AND_C(X, MPI_Iexscan, 7) GP_AND_C(X, MPI_Igather, 9)            \
    GP_AND_C(X, MPI_Igatherv, 10) X(MPI_Improbe, 6) GP_AND_C(X, MPI_Imrecv, 5)                    \
    GP_AND_C(X, MPI_Ineighbor_allgather, 8) GP_AND_C(X, MPI_Ineighbor_allgatherv, 9)              \
    GP_AND_C(X, MPI_Ineighbor_alltoall, 8) GP_AND_C(X, MPI_Ineighbor_alltoallv, 10)               \
    GP_AND_C(X, MPI_Ineighbor_alltoallw, 10) X(MPI_Init, 2) X(MPI_Init_thread, 4)                 \
    X(MPI_Intercomm_create, 6) X(MPI_Intercomm_create_from_groups, 8) X(MPI_Intercomm_merge, 3)   \
    X(MPI_Iprobe, 5) GP_AND_C(X, MPI_Irecv, 7) GP_AND_C(X, MPI_Ireduce, 8)                        \
    GP_AND_C(X, MPI_Ireduce_scatter, 7) GP_AND_C(X, MPI_Ireduce_scatter_block, 7)                 \
    GP_AND_C(X, MPI_Irsend, 7) GP_AND_C(X, MPI_Iscan, 7) GP_AND_C(X, MPI_Iscatter, 9)             \
    GP_AND_C(X, MPI_Iscatterv, 10) GP_AND_C(X, MPI_Isend, 7) GP_AND_C(X, MPI_Isendrecv, 12)       \
    GP_AND_C(X, MPI_Isendrecv_replace, 9) GP_AND_C(X, MPI_Issend, 7) X(MPI_Mprobe, 5)             \
    GP_AND_C(X, MPI_Mrecv, 5) GP_AND_C(X, MPI_Neighbor_allgather, 7)                              \
    GP_AND_C(X, MPI_Neighbor_allgather_init, 9) GP_AND_C(X, MPI_Neighbor_allgatherv, 8)           \
    GP_AND_C(X, MPI_Neighbor_allgatherv_init, 10) GP_AND_C(X, MPI_Neighbor_alltoall, 7)           \
    GP_AND_C(X, MPI_Neighbor_alltoall_init, 9) GP_AND_C(X, MPI_Neighbor_alltoallv, 9)             \
    GP_AND_C(X, MPI_Neighbor_alltoallv_init, 11) GP_AND_C(X, MPI_Neighbor_alltoallw, 9)           \
    GP_AND_C(X, MPI_Neighbor_alltoallw_init, 11) GP_AND_C(X, MPI_Pack, 7)                         \
    GP_AND_C(X, MPI_Pack_external, 7) X(MPI_Precv_init, 9) X(MPI_Probe, 4) X(MPI_Psend_init, 9)   \
    GP_AND_C(X, MPI_Put, 8) GP_AND_C(X, MPI_Raccumulate, 10) GP_AND_C(X, MPI_Recv, 7)             \
    GP_AND_C(X, MPI_Recv_init, 7) GP_AND_C(X, MPI_Reduce, 7) GP_AND_C(X, MPI_Reduce_init, 9)      \
    GP_AND_C(X, MPI_Reduce_local, 5) GP_AND_C(X, MPI_Reduce_scatter, 6)                           \
    GP_AND_C(X, MPI_Reduce_scatter_block, 6) GP_AND_C(X, MPI_Reduce_scatter_block_init, 8)        \
    GP_AND_C(X, MPI_Reduce_scatter_init, 8) X(MPI_Request_free, 1) X(MPI_Request_get_status, 3)   \
    X(MPI_Request_get_status_all, 4) X(MPI_Request_get_status_any, 5)                             \
    X(MPI_Request_get_status_some, 5) GP_AND_C(X, MPI_Rget, 9)                                    \
    GP_AND_C(X, MPI_Rget_accumulate, 13) GP_AND_C(X, MPI_Rput, 9) GP_AND_C(X, MPI_Rsend, 6)       \
    GP_AND_C(X, MPI_Rsend_init, 7) GP_AND_C(X, MPI_Scan, 6) GP_AND_C(X, MPI_Scan_init, 8)         \
    GP_AND_C(X, MPI_Scatter, 8) GP_AND_C(X, MPI_Scatter_init, 10) GP_AND_C(X, MPI_Scatterv, 9)    \
    GP_AND_C(X, MPI_Scatterv_init, 11) GP_AND_C(X, MPI_Send, 6) GP_AND_C(X, MPI_Send_init, 7)     \
    GP_AND_C(X, MPI_Sendrecv, 12) GP_AND_C(X, MPI_Sendrecv_replace, 9)                            \
    GP_AND_C(X, MPI_Session_attach_buffer, 3) X(MPI_Session_init, 3) GP_AND_C(X, MPI_Ssend, 6)    \
    GP_AND_C(X, MPI_Ssend_init, 7) X(MPI_Start, 1) X(MPI_Startall, 2) X(MPI_Test, 3)              \
    X(MPI_Testall, 4) X(MPI_Testany, 5) X(MPI_Testsome, 5) X(MPI_Type_free, 1)                    \
    GP_AND_C(X, MPI_Unpack, 7) GP_AND_C(X, MPI_Unpack_external, 7) X(MPI_Wait, 2)                 \
    X(MPI_Waitall, 3) X(MPI_Waitany, 4) X(MPI_Waitsome, 5) X(MPI_Win_attach, 3)                   \
    GP_AND_C(X, MPI_Win_create, 6) X(MPI_Barrier, 1) X(MPI_Ibarrier, 2) X(MPI_Barrier_init, 3)    \
    X(MPIX_Barrier_init, 3) GP_AND_C(X, MPI_Buffer_detach, 2) GP_AND_C(X, MPI_Win_allocate, 6)    \
    GP_AND_C(X, MPI_Win_allocate_shared, 6) X(MPI_Win_create_dynamic, 3) X(MPI_Win_free, 1)       \
    X(MPI_Win_fence, 2) X(MPI_Win_start, 3) X(MPI_Win_complete, 1) X(MPI_Win_wait, 1)             \
    X(MPI_Win_lock, 4) X(MPI_Win_unlock, 2) X(MPI_Win_lock_all, 2) X(MPI_Win_unlock_all, 1)       \
    X(MPI_Win_flush, 2) X(MPI_Win_flush_all, 1) X(MPI_Win_flush_local, 2)                         \
    X(MPI_Win_flush_local_all, 1) X(MPI_File_open, 5) X(MPI_File_close, 1) X(MPI_File_sync, 1)    \
    X(MPI_File_set_size, 2) X(MPI_File_set_view, 6) X(MPI_Win_test, 2) X(MPI_Win_sync, 1)
/* clang-format on */

#endif
