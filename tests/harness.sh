# shellcheck shell=bash
# Sourced by each test script. A test is a shell function; `check` runs it in a folder of its own and
# reports in TAP. make check gives top_srcdir, top_builddir and the MPI's programs.
: "${top_srcdir:?}" "${top_builddir:?}" "${MPIRUN:?}"

gpupath=${INSTALLED_GPUPATH:-$top_builddir/gpupath}
programs=$top_builddir/tests/mpi
machines=$top_srcdir/topology/machines
simulate=$top_builddir/tests/sim/simulate
machine=$machines/nvlink4.xml
target=sim
time_limit=120

while read -r variable; do unset "$variable"; done < <(compgen -e | grep -E '^(GPUPATH|GPUSIM)_')
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_odls_base_sigkill_timeout=0
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo UCX_NET_DEVICES=lo

# No test finds a real NIC unless it asks to.
export GPUPATH_SYSROOT=/nonexistent

# Open MPI must be told to share cores; MPICH does so anyway.
use_launcher() { # MPIRUN
    MPIRUN=$1 open_mpi='' sharing=()
    if "$MPIRUN" --version 2>&1 | grep 'Open MPI\|OpenRTE' >/dev/null; then
        open_mpi=yes
        sharing=(--oversubscribe --bind-to none)
    fi
}
use_launcher "$MPIRUN"
world_rank='${OMPI_COMM_WORLD_RANK:-$PMI_RANK}'

real_visible=${CUDA_VISIBLE_DEVICES:-}
unset CUDA_VISIBLE_DEVICES

scratch=$(mktemp -d)
number=0
trap 'rm -rf "$scratch"' EXIT

skip() { # NAME REASON
    echo "ok $((++number)) - $1 # SKIP $2"
}

check() { # NAME FUNCTION [ARGUMENT...]
    if ! [[ "$((number + 1)) - $1" =~ ${ONLY:-} ]]; then
        skip "$1" "ONLY leaves it out"
        return
    fi
    if [ -n "${EXCEPT:-}" ] && [[ $1 =~ $EXCEPT ]]; then
        skip "$1" "EXCEPT leaves it out"
        return
    fi
    local name=$1 folder=$scratch/$((++number)) status
    shift
    mkdir "$folder"
    (
        set -eo pipefail
        cd "$folder"
        [ -n "${has_the_cores:-}" ] || { exec 8>"$top_builddir/tests/cores.lock" && flock --shared 8; }
        "$@"
    ) >"$folder.log" 2>&1 </dev/null
    status=$?
    if [ $status -eq 0 ]; then
        echo "ok $number - $name"
    else
        echo "not ok $number - $name"
        tail -n 20 "$folder.log" | cut -c 1-600 | sed 's/^/# /'
    fi
    rm -rf "$folder"
}

# For a script whose checks are about when ranks arrive: no other script's run until it ends.
take_the_cores() {
    exec 8>"$top_builddir/tests/cores.lock"
    flock --exclusive 8
    has_the_cores=yes
}

finish() {
    echo "1..$number"
}

# The reason that a peer copy has on the real GPUs, or nothing if there are none. Unless NVLink joins
# them all, the tests keep to one of them.
real_reason=$(set -o pipefail && "$gpupath" topo --json | jq -r '
    if (.gpus | map(select(.uuid)) | length) == 0 then ""
    elif (.gpus | length) > 1 and all(.links[] | select(.b | test("GPU")); .class // "" | test("^NV"))
    then "nvlink" else "same_gpu" end') ||
    { echo 'Bail out! "gpupath topo --json | jq" failed, so it is not known whether there is a GPU' && exit 1; }

on_target() { # TARGET FUNCTION [ARGUMENT...]
    target=$1
    shift
    direct=nvlink
    if [ "$target" = gpu ]; then
        direct=$real_reason
        export MAY_HAND_OVER=1
        if [ "$direct" = same_gpu ]; then
            first=${real_visible%%,*}
            export CUDA_VISIBLE_DEVICES=${first:-0}
        elif [ -n "$real_visible" ]; then
            export CUDA_VISIBLE_DEVICES=$real_visible
        fi
        exec 9>"$top_builddir/tests/gpu.lock"
        flock --shared 9
    fi
    "$@"
}

# For a test that reads the GPU's free memory, which the other scripts would disturb.
alone() { # FUNCTION [ARGUMENT...]
    [ "$target" = sim ] || flock --exclusive 9
    "$@"
}

check_gpu() { # NAME FUNCTION [ARGUMENT...]
    if [ -n "$real_reason" ]; then
        check "gpu: $1" on_target gpu "${@:2}"
    else
        skip "gpu: $1" "no NVIDIA GPU"
    fi
}

check_sim() { # NAME FUNCTION [ARGUMENT...]
    check "simulator: $1" on_target sim "${@:2}"
}

check_both() { # NAME FUNCTION [ARGUMENT...]
    check_sim "$@"
    check_gpu "$@"
}

with() { # VARIABLE=VALUE... FUNCTION [ARGUMENT...]
    while [[ $1 == *=* ]]; do
        export "${1?}"
        shift
    done
    "$@"
}

# Tests run with the defaults, unless they are about which path a message takes: a job that learns
# now and then tries the other one.
fixed_paths() { # FUNCTION [ARGUMENT...]
    with GPUPATH_LEARN=off GPUPATH_MOVER="$(own_mover)" "$@"
}

# A trusted MPI goes first between nodes, so tests of gpupath's own paths there must ask for them.
own_mover() {
    if [ -z "${GPUPATH_MOVER:-}" ] && [ -n "${MAY_HAND_OVER:-}" ]; then echo gpupath; else echo "${GPUPATH_MOVER:-auto}"; fi
}

# For tests that fail the nth call of a kind, or count them, and would meet the path's own test.
unchecked() { # FUNCTION [ARGUMENT...]
    with GPUPATH_LEARN=off GPUPATH_PEER_CHECK=off "$@"
}

allowed_cpus() {
    taskset -pc $$ | sed 's/.*: //' | tr , '\n' | while IFS=- read -r from to; do seq "$from" "${to:-$from}"; done | xargs
}

# Makes $gpupath a copy in this folder, whose engines a test may change.
copy_of_build() {
    mkdir .libs
    cp -a "$top_builddir"/.libs/{libgpupath*.so*,gpupath} .libs
    cp "$top_builddir/gpupath" .
    gpupath=$PWD/gpupath
}

stage_install() {
    MAKEFLAGS='' make -s -C "$top_builddir" install DESTDIR="$scratch/staged" >/dev/null 2>&1
}

# Moves a copy of that there, and makes it the one under test.
install_to() { # FOLDER
    cp -a "$(dirname "$(find "$scratch/staged" -type d -name bin)")" "$1"
    gpupath=$PWD/$1/bin/gpupath
    PKG_CONFIG_PATH=$(echo "$PWD/$1"/lib*/pkgconfig)
    export PKG_CONFIG_PATH
}

built_with() { # MACRO
    grep -q "^#define $1 1" "$top_builddir/config.h"
}

check_where() { # MACRO NAME FUNCTION [ARGUMENT...]
    if built_with "$1"; then
        check_both "${@:2}"
    else
        skip "$2" "this MPI does not have it"
    fi
}

on_open_mpi() { # WHY CHECK NAME FUNCTION [ARGUMENT...]
    if [ -n "$open_mpi" ]; then "${@:2}"; else skip "$3" "$1"; fi
}

mpi_loads_ucx() {
    ldd "$programs/cases" | grep libucp >/dev/null
}

mpi_library_of() { # FILE
    ldd "$1" 2>/dev/null | awk '/libmpi(ch)?\.so/ { print $3 }' | xargs -r realpath
}

uses_this_mpi() { # FILE
    [ "$(mpi_library_of "$1")" = "$(mpi_library_of "$programs/cases")" ]
}

has_ucx_pml() {
    [ -n "$open_mpi" ] && "${MPIRUN%/*}/ompi_info" 2>/dev/null | grep 'pml: ucx' >/dev/null
}

# Its CUDA component is listed only if a driver can be loaded.
is_cuda_aware() {
    has_ucx_pml && OMPI_MCA_accelerator=cuda "$simulate" "$machine" "${MPIRUN%/*}/ompi_info" | grep 'accelerator: cuda' >/dev/null
}

# With Open MPI's CUDA support on, which on the simulator it otherwise is not.
aware() { # PML FUNCTION [ARGUMENT...]
    with OMPI_MCA_opal_cuda_support=1 OMPI_MCA_accelerator=cuda OMPI_MCA_pml="$1" MAY_HAND_OVER=1 \
        OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any "${@:2}"
}

# Fewer where ranks take turns: on one GPU, or on the cores under an MPI that never yields them.
trials_for() { # RANKS TRIALS [LEAST]
    if [ "$1" -gt 2 ] && { [ "$target" = gpu ] || [ -z "$open_mpi" ]; }; then
        echo "${3:-$(($2 / $1))}"
    else
        echo "$2"
    fi
}

check_over_ucx() { # NAME FUNCTION [ARGUMENT...]
    if has_ucx_pml; then
        check_both "$1" with OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any \
            UCX_TLS=sm,self "${@:2}"
    else
        skip "$1" "this MPI has no UCX"
    fi
}

on_machine() { # COMMAND...
    if [ "$target" = sim ]; then
        timeout -k 5 "$time_limit" "$simulate" "$machine" "$@"
    else
        timeout -k 5 "$time_limit" "$@"
    fi
}

launch() { # MPIRUN-ARGUMENT...
    on_machine "$MPIRUN" "${sharing[@]}" "$@"
}

# Runs a program under gpupath. SPLIT=1 gives each rank a node of its own, or with NODES=aab the
# one that its letter names. RANK1 is a variable to set for rank 1 alone.
job() { # RANKS PROGRAM [ARGUMENT...]
    launch -n "$1" sh -c "rank=$world_rank"'
        [ -z "$SPLIT" ] || export GPUPATH_NODE="node$rank" GPUPATH_MOVER='"$(own_mover)"'
        [ -z "$NODES" ] || export GPUPATH_NODE="node$(echo "$NODES" | cut -c $((rank + 1)))"
        [ -z "$RANK1" ] || [ "$rank" != 1 ] || export "$RANK1"
        exec "$@"' sh "$gpupath" run --out receipts -- "${@:2}"
}

transfers() {
    "$gpupath" report receipts --transfers --json
}

says_nothing() { # COMMAND...
    local complaints
    complaints=$("$@") || return
    [ -z "$complaints" ] || { echo "$complaints" && false; }
}

# There must be some, unless NO_RECEIPTS says that there are none.
receipts_are_sound() {
    transfers | says_nothing jq -r -s -f "$top_srcdir/tests/mpi/sound.jq" --arg none "${NO_RECEIPTS:-}"
}

cases() { # NAME...
    job "${RANKS:-2}" "$programs/cases" "$@" || return
    receipts_are_sound
}

matrix() { # PATH [LARGEST]
    GPUPATH_LEARN=off GPUPATH_PATH=$1 job 2 "$programs/matrix" "${@:2}" >sent
    transfers | says_nothing jq -r -s -f "$top_srcdir/tests/mpi/matrix.jq" --slurpfile sent sent \
        --arg path "$1" --arg direct "$direct" --argjson nodes $((1 + ${SPLIT:-0})) \
        --argjson simulated "$([ "$target" = sim ] && echo true || echo false)"
    receipts_are_sound
}

holds() { # JQ-TEST [JQ-OPTION...], of the JSON on standard input
    local json
    json=$(cat)
    { [ -n "$json" ] && jq -e "${@:2}" "$1" <<<"$json" >/dev/null; } || { printf '%.3000s\nnot true: %s\n' "$json" "$1" && false; }
}

# At least one transfer is selected, and each of those passes.
expect() { # JQ-SELECTOR JQ-TEST
    transfers | says_nothing jq -r -s --arg direct "${direct:-}" "map(select($1))
        | if length == 0 then \"no transfer is selected\" else map(select(($2) | not))[:3][] | tojson end"
}

# It must fail by itself, and not by running out of time.
fails_saying() { # PATTERN COMMAND...
    local status=0
    "${@:2}" >said 2>&1 || status=$?
    cat said
    [ $status -ne 0 ] && [ $status -ne 124 ] && grep -Eq -- "$1" said
}

exits_with() { # STATUS PATTERN COMMAND...
    local status=0
    "${@:3}" >said 2>&1 || status=$?
    cat said
    [ $status -eq "$1" ] && grep -Eq -- "$2" said
}
