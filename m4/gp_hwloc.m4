# GP_FIND_HWLOC: sets HWLOC_CFLAGS, HWLOC_LIBS and gp_hwloc. Call after GP_FIND_MPI.
# An MPI often brings its own hwloc, with no .pc file or one that needs others that are missing.
AC_DEFUN([GP_FIND_HWLOC], [
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1], [
    gp_hwloc=`$PKG_CONFIG --modversion hwloc 2>/dev/null` || gp_hwloc="from HWLOC_LIBS"
], [
    HWLOC_CFLAGS=$MPI_CPPFLAGS
    HWLOC_LIBS=
    for gp_word in $MPI_LIBS; do
        AS_CASE([$gp_word], [-l*], [], [HWLOC_LIBS="$HWLOC_LIBS $gp_word"])
    done
    HWLOC_LIBS="$HWLOC_LIBS -lhwloc"
    gp_hwloc="beside MPI"

    gp_save_CPPFLAGS=$CPPFLAGS
    gp_save_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS $HWLOC_CFLAGS"
    LIBS="$HWLOC_LIBS $LIBS"
    AC_MSG_CHECKING([for hwloc beside MPI])
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <hwloc.h>]], [[return hwloc_topology_set_components(0, 0, "");]])],
                   [AC_MSG_RESULT([yes])],
                   [AC_MSG_ERROR([hwloc 2.1 or later was not found. Install it (Debian: libhwloc-dev), or set PKG_CONFIG_PATH.])])
    CPPFLAGS=$gp_save_CPPFLAGS
    LIBS=$gp_save_LIBS
])
])
