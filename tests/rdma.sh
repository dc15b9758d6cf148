# shellcheck shell=bash
# What the tests between nodes share. Source it after harness.sh.
: "${gpupath:?}" "${programs:?}" "${machines:?}" "${top_builddir:?}"

# shellcheck disable=SC2034 # the harness reads it
machine=$machines/nvswitch8.xml
export MOST_MAPPINGS=0 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp

# Eight NICs whose ports are up, behind which the real UCX reads over loopback.
pretend_nics() {
    export GPUSIM_RDMA=pretend GPUPATH_SYSROOT=${scratch:?}/root
    for nic in {0..7}; do
        (
            mkdir -p "$GPUPATH_SYSROOT" && cd "$GPUPATH_SYSROOT" || exit
            mkdir -p "sys/class/infiniband/mlx5_$nic/ports/1" "sys/class/infiniband_verbs/uverbs$nic" dev/infiniband
            echo '4: ACTIVE' >"sys/class/infiniband/mlx5_$nic/ports/1/state"
            echo "mlx5_$nic" | tee "dev/infiniband/uverbs$nic" >"sys/class/infiniband_verbs/uverbs$nic/ibdev"
        )
    done
}

# A node is a namespace with its own host name. Rank R is on node R / PER_NODE.
has_namespaces() {
    unshare --uts --pid --fork --mount-proc true 2>/dev/null
}

on_nodes() { # RANKS PER-NODE COMMAND...
    launch -n "$1" unshare --uts sh -c "hostname node\$((${world_rank:?} / \$0))"' && exec "$@"' "$2" "${@:3}"
}

two_by_two() { # PATH REASON
    fixed_paths on_nodes 4 2 "$gpupath" run --out receipts -- "$programs/cases" all-pairs
    receipts_are_sound
    expect '(.rank / 2 | floor) == (.peer / 2 | floor)' '.path == "peer" and .host == "node\(.rank / 2 | floor)"'
    expect '(.rank / 2 | floor) != (.peer / 2 | floor)' ".path == \"$1\" and .reason_code == \"$2\""
}

by_gdr() { # CASE...
    SPLIT=1 cases "$@"
    expect '.bytes > 16384 and .memory == "device" and .peer_memory == "device"' '.path == "gdr" and .link == "NIC\(.nic[-1:])"'
}

gdr_matrix() { # LARGEST
    direct=nic_near SPLIT=1 matrix auto "$1"
}

# Both ranks' receipts must say so, and the failure must not be met again for each message.
staged_because() { # REASON [SENTENCE-PATTERN]
    SPLIT=1 cases gdr-is-tried-once
    expect true ".path == \"staged\" and .link == \"MPI\" and .reason_code == \"$1\" and .cuda_error == null and
        (.reason | test(\"${2:-.}\"))"
}

# For one rank alone; RANK1 sets the other's.
at_sender() { # FAULT FUNCTION [ARGUMENT...]
    with GPUSIM_FAIL="$1" RANK1=GPUSIM_FAIL= "${@:2}"
}

accepts() {
    on_nodes 4 2 "$gpupath" accept --size 1M --require peer,gdr,staged,host | tee said
    grep -x 'peer   ran for 4 of 4 pairs' said
    grep -x 'gdr    ran for 8 of 8 pairs' said
    grep -E '^ +rank 3 on node1: GPU3 through ' said
    grep -x 'PASSED: every byte arrived' said
}
