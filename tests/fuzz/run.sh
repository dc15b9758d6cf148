#!/bin/bash
# Fuzzes one reader with libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer.
#
#   tests/fuzz/run.sh smi|hwloc|nccl|json|receipts|rule [SECONDS [LIBFUZZER-OPTION...]]
#
# It needs clang. The corpus, and any input that fails, are kept in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/../.."
top=$PWD
kind=${1:?name a reader: smi, hwloc, nccl, json, receipts or rule}
mkdir -p "build-fuzz/$kind/corpus"
cd build-fuzz

case $kind in
receipts) cp --backup=numbered ../tests/data/receipts-v*/{,*/}*.gpupath "$kind/corpus" && entry=receipts options=(-max_len=65536) ;;
rule) echo -n 'path=peer,gdr and gb_per_s>1.5 or link=NV* if bytes>=2M and site!=null,"a b"' >"$kind/corpus/seed" &&
    echo -n 'share<0.1 or guess=true if finding=late_* and job!=1' >"$kind/corpus/findings" && entry=rule options=(-max_len=1024) ;;
*) cp ../tests/data/topologies/"$kind"-* "$kind/corpus" && entry=topology options=(-max_len=16384 -dict=../tests/fuzz/topology.dict) ;;
esac

flags=(-g -O1 '-fsanitize=address,undefined' -fno-sanitize-recover=all)
[ -x ../configure ] || ../autogen.sh
[ -f Makefile ] || ../configure --quiet --with-cuda="$(sh ../m4/find-cuda.sh '' || echo "$top/build/cuda")" \
    CC=clang CFLAGS="${flags[*]} -fsanitize=fuzzer-no-link" NVCC=no >/dev/null 2>&1
make -s -j"$(nproc)" libreport.la >/dev/null
read -ra packages < <(pkg-config --cflags hwloc jansson)
./libtool --quiet --mode=link clang "${flags[@]}" -fsanitize=fuzzer -D_GNU_SOURCE -I. -I.. -I../src -I../include "${packages[@]}" \
    "../tests/fuzz/$entry.c" ../tests/unit/round_trip.c libreport.la -o "$kind/fuzzer"
export SAMPLE_RECEIPTS=$top/tests/data/receipts-v2
exec "$kind/fuzzer" -max_total_time="${2:-600}" -timeout=10 -close_fd_mask=3 -artifact_prefix="$kind/" \
    "${options[@]}" "${@:3}" "$kind/corpus"
