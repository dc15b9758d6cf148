#!/bin/bash
# Fuzzes the reader of one format with libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer.
#
#   tests/fuzz/run.sh smi|hwloc|nccl|json [SECONDS [LIBFUZZER-OPTION...]]
#
# It needs clang. The corpus, and any input that fails, are kept in build/fuzz/.
set -euo pipefail
cd "$(dirname "$0")/../.."
format=${1:?name a format: smi, hwloc, nccl or json}
work=build/fuzz/$format
mkdir -p "$work/corpus"
cp tests/data/topologies/"$format"-* "$work/corpus"

sources=(tests/fuzz/topology.c tests/unit/round_trip.c topology/*.c topology/formats/*.c src/plan/*.c
    src/base/{bus_id,cpus,library,settings,status,sysfile,terms}.c src/cuda/nvml.c
    src/cli/{json,machine,svg,table,topo_json,topo_svg,topo_text}.c)
read -ra flags < <(pkg-config --cflags --libs hwloc jansson expat)
clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GNU_SOURCE \
    -I. -Isrc -Iinclude "${sources[@]}" "${flags[@]}" -o "$work/fuzzer"
exec "$work/fuzzer" -max_total_time="${2:-600}" -timeout=10 -max_len=16384 -close_fd_mask=1 \
    -dict=tests/fuzz/topology.dict -artifact_prefix="$work/" "${@:3}" "$work/corpus"
