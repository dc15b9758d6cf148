AC_PREREQ([2.69])
AC_INIT([gpupath], [0.3.0])
AC_CONFIG_SRCDIR([include/gpupath.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
LT_INIT([disable-static])
AC_DEFINE_UNQUOTED([GP_MULTIARCH], ["$host_cpu-linux-gnu"], [The folder under lib in which Debian keeps libraries.])
AC_SEARCH_LIBS([dlopen], [dl])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

# Without the first, position-independent code inlines no function that another file could call.
# Without the second, GCC 12 can overlook that a call changes a member of its caller's structure.
# Without the third, it clears a structure by a string instruction, which takes as long to start as a call of MPI's.
for gp_flag in -fno-semantic-interposition -fno-ipa-modref -mstringop-strategy=libcall; do
    AS_IF([$CC -Werror $gp_flag -E -x c /dev/null >/dev/null 2>&1], [CODE_CFLAGS="$CODE_CFLAGS $gp_flag"])
done
AC_SUBST([CODE_CFLAGS])

GP_FIND_MPI
GP_FIND_FORTRAN
GP_FIND_CUDA
GP_FIND_NVCC
GP_FIND_HWLOC
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
PKG_CHECK_MODULES([EXPAT], [expat >= 2.2])
PKG_CHECK_MODULES([LIBDW], [libdw],
                  [gp_lines=yes; AC_DEFINE([HAVE_LIBDW], [1], [Reports can read debug information.])],
                  [gp_lines="no: libdw was not found, so reports give addresses"])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [gp_cmocka=yes], [gp_cmocka=no])
AC_CHECK_PROG([gp_jq], [jq], [yes], [no])
GP_FIND_UCX

gp_missing=
AS_IF([test $gp_cudart = no], [gp_missing="$gp_missing libcudart"])
AS_IF([test $gp_cmocka = no], [gp_missing="$gp_missing cmocka"])
AS_IF([test $gp_jq = no], [gp_missing="$gp_missing jq"])
AC_SUBST([MISSING_FOR_TESTS], [$gp_missing])
AM_CONDITIONAL([HAVE_CUDART], [test $gp_cudart = yes])
AM_CONDITIONAL([CAN_TEST], [test -z "$gp_missing"])

AC_CONFIG_FILES([Makefile engine.mk:src/engine.mk.in])
AC_OUTPUT

AS_IF([test -z "$gp_missing"], [gp_tests=yes], [gp_tests="no; missing:$gp_missing"])
cat <<END

gpupath $PACKAGE_VERSION
  Prefix                 $prefix
$gp_mpis
  CUDA                   $gp_cuda_name; the driver is opened at run time
  Kernels                $gp_kernels
  NVLink discovery       yes; NVML is opened at run time, and needs no header
  hwloc                  $gp_hwloc
  UCX                    $gp_ucx
  Paths                  $gp_paths
  Lines of call sites    $gp_lines
  NVTX ranges            $ac_cv_header_nvtx3_nvToolsExt_h
  Simulator and example  $gp_cudart
  Tests                  $gp_tests

END
