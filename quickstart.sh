#!/bin/bash
# Sets gpupath up on Debian or Ubuntu, installing only what is missing, and builds it in build/.
#
#   ./quickstart.sh          then prints the topology, watches an example, runs it, and reports on both
#   ./quickstart.sh check    then runs the tests
#
# Anything after that goes to configure: ./quickstart.sh check --with-cuda=DIR
set -euo pipefail
cd "$(dirname "$0")"
top=$PWD

mode=example
case ${1:-} in
check) mode=check && shift ;;
-h | --help) sed -n '2,7s/^# \?//p' "$0" && exit ;;
'' | --* | *=*) ;;
*) echo "usage: ./quickstart.sh [check] [CONFIGURE-OPTION...]" >&2 && exit 2 ;;
esac
options=("$@")

say() { printf '\n== %s\n' "$*"; }
stop() { printf 'quickstart: %s\n' "$@" >&2 && exit 1; }
have() { command -v "$1" >/dev/null; }

# Shows a step's output only if it fails.
quietly() { # LOG COMMAND...
    "${@:2}" >"$top/build/$1" 2>&1 || { tail -n 40 "$top/build/$1" >&2 && stop "failed: ${*:2}"; }
}

# Returns whether it could.
apt_install() { # PACKAGE...
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    say "Installing $*"
    rm -f build/Makefile # so that configure looks again
    { "${as_root[@]}" apt-get update &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"; } >build/apt.log 2>&1
}

install_packages() {
    local missing=() need
    local programs=(gcc:gcc g++:g++ make:make pkg-config:pkg-config "${MPICC:-mpicc}:libopenmpi-dev" mpirun:openmpi-bin)
    local libraries=(hwloc:libhwloc-dev jansson:libjansson-dev expat:libexpat1-dev libdw:libdw-dev)
    if [ ! -x configure ]; then
        programs+=(autoreconf:autoconf automake:automake libtoolize:libtool)
    fi
    if [ $mode = check ]; then
        programs+=(jq:jq gfortran:gfortran)
        libraries+=(cmocka:libcmocka-dev)
    fi
    for need in "${programs[@]}"; do have "${need%:*}" || missing+=("${need##*:}"); done
    for need in "${libraries[@]}"; do pkg-config --exists "${need%:*}" 2>/dev/null || missing+=("${need#*:}"); done
    [ -e /usr/include/stdio.h ] || missing+=(libc6-dev)
    if [ ${#missing[@]} -gt 0 ]; then
        have apt-get || stop "this is not Debian or Ubuntu; install the equivalents of: ${missing[*]}"
        [ "$(id -u)" = 0 ] || have sudo || stop "ask an administrator to run: apt-get install ${missing[*]}"
        apt_install "${missing[@]}" || { tail -n 40 build/apt.log >&2 && stop "could not install: ${missing[*]}"; }
    fi
    # Everything but gdr works without UCX.
    if [[ ${options[*]} != *-ucx* ]] && ! "${MPICC:-mpicc}" -E -include ucp/api/ucp.h -x c /dev/null >/dev/null 2>&1; then
        apt_install libucx-dev || echo "That failed (see build/apt.log), so the gdr path is left out."
    fi
}

usable_cuda() { # [FOLDER]
    local found
    found=$(sh m4/find-cuda.sh "${1:-}") && [ -f "$found/include/cuda_runtime_api.h" ] &&
        [ "$(awk '$2 == "CUDA_VERSION" { print $3; exit }' "$found/include/cuda.h")" -ge 12000 ]
}

# Release 12 of the runtime works with the most drivers.
provide_cuda() {
    local conda packages=(cuda-version=12 cuda-cudart-dev cuda-crt cuda-nvml-dev cuda-nvtx-dev cuda-nvcc-impl)
    if [[ " ${options[*]}" == *" --with-cuda="* ]] || usable_cuda; then
        return
    fi
    options+=("--with-cuda=$top/build/cuda")
    ! usable_cuda build/cuda || return 0
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        stop "no CUDA Toolkit (12 or later) was found. Building needs its headers, but no GPU. Either:" \
            "  - name one:  ./quickstart.sh --with-cuda=/usr/local/cuda-12.6" \
            "  - install micromamba, mamba or conda, and run this again: it will fetch them from conda-forge" \
            "  - on Ubuntu 24.04, Debian 13 or later:  apt-get install nvidia-cuda-dev"
    say "Installing ${packages[*]} from conda-forge, in build/cuda"
    quietly conda.log "$conda" create -y -p "$top/build/cuda" --override-channels -c conda-forge "${packages[@]}"
}

build() {
    say "Building in build/"
    [ -x configure ] || quietly autogen.log ./autogen.sh
    cd build
    # The tests' needs may have been installed since it was last configured.
    if [ ! -f Makefile ] || [ ${#options[@]} -gt 0 ] || grep -q '^MISSING_FOR_TESTS = .*[a-z]' Makefile; then
        quietly configure.out ../configure "${options[@]}"
        sed -n '/^gpupath [0-9]/,/^$/p' configure.out
    fi
    quietly make.log make -j"$(nproc)"
}

run_example() {
    local on=() watched=(examples/halo) mpirun
    mpirun=$(sed -n 's/^MPIRUN = //p' Makefile)
    [ -x examples/halo ] || stop "the CUDA Toolkit has no libcudart, which the example needs; see build/config.log"
    if [[ $(./gpupath topo) != *" GPU-"* ]]; then
        say "No GPU here, so this runs on the simulator: four GPUs on NVLink"
        on=(env -u CUDA_VISIBLE_DEVICES tests/sim/simulate ../topology/machines/nvlink4.xml)
    fi
    if [ "$(id -u)" = 0 ]; then
        export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    fi
    rm -rf example-watched example-receipts
    say "gpupath topo"
    "${on[@]}" ./gpupath topo
    if [[ $("${on[@]}" "$mpirun" --oversubscribe -n 2 ./gpupath accept --size 1M) != *"is trusted"* ]]; then
        say "This MPI takes no GPU buffers by itself, so the example that is watched stages by hand"
        watched+=(20 by-hand)
    fi
    say "Step 1: mpirun -n 4 gpupath watch --out build/example-watched -- build/${watched[*]}"
    "${on[@]}" "$mpirun" --oversubscribe -n 4 ./gpupath watch --out example-watched -- "${watched[@]}" 2>&1
    say "gpupath report build/example-watched"
    ./gpupath report example-watched
    say "Step 2: mpirun -n 4 gpupath run --out build/example-receipts -- build/examples/halo"
    "${on[@]}" "$mpirun" --oversubscribe -n 4 ./gpupath run --out example-receipts -- examples/halo 2>&1
    say "gpupath report build/example-receipts"
    ./gpupath report example-receipts
    say "gpupath diff build/example-watched build/example-receipts"
    ./gpupath diff example-watched example-receipts
    say "The command is build/gpupath; \`make -C build install\` installs it."
}

run_tests() {
    local status=0
    say "Testing"
    : >test-suite.log
    make -s -j"$(nproc)" check 2>&1 | tee check.log | grep -E '^(PASS|FAIL|SKIP|ERROR):|\*\*\*|error:' || status=1
    [ $status = 0 ] || grep -ahE '^(not ok|#)' test-suite.log || true
    # Lines of parallel tests can run together in the output, so the totals are Automake's.
    count() { sed '/^[.][.] contents/q' test-suite.log | awk -v kind="^# ($1): " '$0 ~ kind { n += $3 } END { print n + 0 }'; }
    echo "$(count PASS) passed, $(count 'FAIL|ERROR') failed, $(count SKIP) skipped"
    return $status
}

mkdir -p build
install_packages
provide_cuda
build
if [ $mode = check ]; then run_tests; else run_example; fi
