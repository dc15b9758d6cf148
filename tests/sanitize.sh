#!/bin/bash
# Builds gpupath with sanitizers in build-KIND/, and runs tests there. It fails on any report.
#
#   tests/sanitize.sh address|thread [TEST...]      address includes undefined behaviour and leaks
set -euo pipefail
cd "$(dirname "$0")/.."
source=$PWD

case ${1:-} in
address)
    flags='-fsanitize=address,undefined -fno-sanitize-recover=all'
    tests=(tests/unit/{base,formats,estimator,plan,proof,record,ring,shares,states}
        tests/calls/{api,semantics,datatypes,collectives}.test tests/transport/{gdr,memory,speed}.test
        tests/report/{report,tables,expect,endings}.test tests/machine/import.test tests/safety/soak.test
        tests/watch/watch.test)
    ;;
thread)
    flags='-fsanitize=thread -Wno-tsan'
    tests=(tests/calls/{api,semantics}.test tests/transport/{speed,gdr}.test tests/safety/field.test)
    export ONLY=${ONLY:-'thread|stream'}
    ;;
*) sed -n '2,4s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
[ $# = 1 ] || tests=("${@:2}")

mkdir -p "build-$1"
cd "build-$1"
[ -x ../configure ] || ../autogen.sh
[ -f Makefile ] || ../configure --quiet --with-cuda="$(sh ../m4/find-cuda.sh '' || echo "$source/build/cuda")" \
    CFLAGS="-O1 -g -fno-omit-frame-pointer $flags" LDFLAGS="$flags" >/dev/null
make -s -j"$(nproc)" >/dev/null
make -s -j"$(nproc)" check TESTS= >/dev/null

rm -rf reports
mkdir reports
log=log_path=$PWD/reports/report
export ASAN_OPTIONS=$log:verify_asan_link_order=0:protect_shadow_gap=0:allocator_may_return_null=1
export LSAN_OPTIONS=exitcode=0 UBSAN_OPTIONS=$log:print_stacktrace=1
export TSAN_OPTIONS=$log:exitcode=0
export UCX_MEM_MMAP_HOOK_MODE=none UCX_ERROR_SIGNALS=''
status=0
make -s -j"$(nproc)" check TESTS="${tests[*]}" >check.log 2>&1 || { status=1 && grep -ahE '^(not ok|#)' test-suite.log; }

# MPI leaks, and is not instrumented, so its own synchronisation goes unseen. A leak counts if gpupath's code
# made the allocation; a race or a misused lock, if its code is at the top of a stack and MPI's is not.
ours='[^\n]* (\\.\\./)?(src|topology)/'
top='(of size [0-9]+ at|while holding|of a mutex)[^\n]*\n( *#[0-9]+ [^\n]*libtsan[^\n]*\n)* *#[0-9]+ '
{
    find reports -type f -exec awk -v RS= -v ours="$ours" '/^(Direct|Indirect) leak/ && $0 ~ "#1 " ours { print $0 "\n" }' {} +
    find reports -type f -exec awk -v RS='==================' -v ours="$ours" -v top="$top" '
        /ERROR: AddressSanitizer|runtime error/ ||
            /WARNING: ThreadSanitizer/ && $0 ~ top ours && $0 !~ top "[^\n]*[(](libmpi|libopen-|libuc|mca_)"' {} +
} >found
head -n 100 found
[ $status = 0 ] && [ ! -s found ]
