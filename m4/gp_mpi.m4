# GP_PROBE_MPI(WRAPPER): sets gp_cppflags, gp_libs, gp_abi and gp_name.
# The flags are taken from the wrapper, and not the wrapper itself: an engine links no MPI.
AC_DEFUN([GP_PROBE_MPI], [
gp_cppflags=
gp_libs=
for gp_word in `"$1" -show 2>/dev/null`; do
    AS_CASE([$gp_word],
            [-I/usr/include], [],
            [-I*], [gp_cppflags="$gp_cppflags -isystem ${gp_word@%:@-I}"],
            [-D*], [gp_cppflags="$gp_cppflags $gp_word"],
            [-L/usr/lib*], [gp_libs="$gp_libs $gp_word"],
            [-L*], [gp_libs="$gp_libs $gp_word -Wl,-rpath,${gp_word@%:@-L} -Wl,--enable-new-dtags"],
            [-l*|-Wl,*|-pthread], [gp_libs="$gp_libs $gp_word"])
done
CPPFLAGS="$gp_save_CPPFLAGS -D_GNU_SOURCE -I$srcdir/src -I$srcdir/include $gp_cppflags"
LIBS="$gp_libs $gp_save_LIBS"
AC_MSG_CHECKING([which MPI $1 builds for])
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>
#include "base/status.c"
#include "loader/mpi_library.c"
#include "loader/objects.c"]], [[
    gp_mpi_library_t mpi;
    if (!gp_mpi_library_find(&mpi))
        return 1 + !PMPI_Comm_idup(MPI_COMM_WORLD, 0, 0);
    printf("%s %s\n", mpi.abi, gp_mpi_library_version(mpi.handle).text);]])],
    [gp_answer=`ASAN_OPTIONS=detect_leaks=0 ./conftest$EXEEXT 2>&AS_MESSAGE_LOG_FD` ||
         AC_MSG_FAILURE([a program built with the flags of `$1 -show' does not run, or has no shared MPI library])],
    [AC_MSG_FAILURE([the flags that `$1 -show' gives do not build an MPI 3 program])])
gp_abi=${gp_answer%% *}
gp_name=${gp_answer@%:@* }
AC_MSG_RESULT([$gp_name])
])

# GP_FIND_MPI: sets ENGINES, and for each the variables that src/engine.mk reads. The first MPI also
# builds the examples and tests: it sets MPICC, MPI_CPPFLAGS, MPI_LIBS and MPIRUN.
AC_DEFUN([GP_FIND_MPI], [
AC_ARG_VAR([MPICC], [the C compiler wrappers of the MPIs to serve, separated by spaces or commas])
AC_ARG_VAR([MPIRUN], [the first MPI's launcher, for the tests])
gp_wanted=`echo "$MPICC" | tr , ' '`
AS_IF([test -z "$gp_wanted"], [
    for gp_wrapper in mpicc mpicc.openmpi mpicc.mpich; do
        AS_IF([$gp_wrapper -show >/dev/null 2>&1], [gp_wanted="$gp_wanted $gp_wrapper"])
    done])
AS_IF([test -z "$gp_wanted"],
      [AC_MSG_ERROR([mpicc was not found. Install Open MPI (Debian: libopenmpi-dev), or set MPICC.])])

gp_save_CPPFLAGS=$CPPFLAGS
gp_save_LIBS=$LIBS
ENGINES= ENGINE_VARIABLES= MPICCS= gp_mpis=
for MPICC in $gp_wanted; do
    GP_PROGRAM([MPICC])
    GP_PROBE_MPI([$MPICC])
    AS_IF([test -z "$MPICCS"], [MPI_CPPFLAGS=$gp_cppflags MPI_LIBS=$gp_libs gp_first_abi=$gp_abi])
    AS_CASE([$gp_mpis], [*" $gp_name ("*], [continue])
    MPICCS="${MPICCS:+$MPICCS }$MPICC"
    gp_mpis="$gp_mpis${gp_mpis:+$as_nl}  MPI                    $gp_name ($MPICC), by the engine $gp_abi"
    AS_CASE([" $ENGINES "], [*" $gp_abi "*], [continue])
    ENGINES="$ENGINES $gp_abi"
    AS_CASE([$gp_abi],
            [openmpi], [gp_serves="Open MPI 4.1 and 5.0"],
            [mpich], [gp_serves="MPICH 4 and 5"],
            [gp_serves="$gp_name, untested"])
    ENGINE_VARIABLES="$ENGINE_VARIABLES
cppflags.$gp_abi = $gp_cppflags
libs.$gp_abi = $gp_libs
serves.$gp_abi = $gp_serves"
done
MPICC=${MPICCS%% *}
AC_SUBST([ENGINES])
AC_SUBST([ENGINE_VARIABLES])
AM_SUBST_NOTMAKE([ENGINE_VARIABLES])
AC_SUBST([FIRST_ENGINE], [$gp_first_abi])
AC_SUBST([MPICCS])
AC_SUBST([MPI_CPPFLAGS])
AC_SUBST([MPI_LIBS])

gp_name=`basename "$MPICC" | sed -n 's/^mpicc\././p'`
GP_PROGRAM([MPIRUN], [mpirun$gp_name], [mpirun], [`AS_DIRNAME(["$MPICC"])`$PATH_SEPARATOR$PATH])

CPPFLAGS="$gp_save_CPPFLAGS $MPI_CPPFLAGS"
AC_CHECK_DECLS([MPI_Isendrecv, MPI_Psend_init, MPI_Send_c, MPI_Request_get_status_all],
               [], [], [[#include <mpi.h>]])
AM_CONDITIONAL([HAVE_LARGE_COUNTS], [test "$ac_cv_have_decl_MPI_Send_c" = yes])
AC_CHECK_DECLS([MPIX_Allreduce_init], [], [], [[#include <mpi.h>
#include <mpi-ext.h>]])
# MPICH's MPI_STATUSES_IGNORE is address 1, which GCC takes for an array that is too small.
AS_CASE([$ENGINES], [*mpich*],
        [AS_IF([$CC -Werror -Wno-stringop-overflow -E -x c /dev/null >/dev/null 2>&1],
               [WARNING_CFLAGS="$WARNING_CFLAGS -Wno-stringop-overflow"])])
CPPFLAGS=$gp_save_CPPFLAGS
LIBS=$gp_save_LIBS
])

# GP_FIND_FORTRAN: sets MPIFC for the example and the tests. Fortran programs work without it.
AC_DEFUN([GP_FIND_FORTRAN], [
AC_ARG_VAR([MPIFC], [the first MPI's Fortran compiler wrapper, for the example and the tests])
gp_name=`basename "$MPICC" | sed 's/mpicc/mpif90/'`
GP_PROGRAM([MPIFC], [$gp_name], [no], [`AS_DIRNAME(["$MPICC"])`])
AC_MSG_CHECKING([whether $MPIFC builds a program])
printf 'program p\nuse mpi_f08\ncall MPI_Init()\nend\n' >conftest.f90
AS_IF([$MPIFC -o conftest conftest.f90 >&AS_MESSAGE_LOG_FD 2>&1], [AC_MSG_RESULT([yes])],
      [AC_MSG_RESULT([no]); MPIFC=no])
rm -f conftest conftest.f90
AM_CONDITIONAL([HAVE_FORTRAN], [test "$MPIFC" != no])
])
