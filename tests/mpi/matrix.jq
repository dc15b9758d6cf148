# Holds each receipt against what matrix.c says it sent, and prints those that differ.
# The expected path is worked out here from the manual's rules, apart from the planner.
#   $sent     matrix.c's output        $path    the --path given
#   $nodes    1 or 2                   $direct  the reason for a peer copy on this machine, or for gdr
def on_gpu: . == "device" or . == "pool" or . == "managed";

def staged($why): {path: "staged", reason_code: $why, link: (if $nodes == 1 then "SHM" else "MPI" end)};
def through_mpi($path; $why):
  {path: $path, reason_code: $why, link: "MPI",
   timing: (if $path == "host" then "includes_wait" else "gpu_copies" end)};

def expected($op):
  if .bytes == 0 then through_mpi("host"; "empty")
  elif (.from | on_gpu | not) then
    if $op == "recv" and (.to | on_gpu) then through_mpi("staged"; "host_sender")
    else through_mpi("host"; "host_buffer") end
  elif .bytes <= 16384 and $path != "peer" then through_mpi("staged"; "small_message")
  elif (.to | on_gpu | not) then staged("host_receiver")
  elif $path == "staged" then staged("requested")
  elif $nodes == 2 and $direct != "nic_near" then staged("no_nic")
  elif $nodes == 2 then
    {path: "gdr", reason_code: (if .from == "device" and .to == "device" then $direct else "copied_aside" end)}
  elif .from != "device" then {path: "peer", reason_code: "copied_aside"}
  else {path: "peer", reason_code: $direct} end;

def receipt($op):
  {op: $op, tag, bytes, comm: "world", seq: 0, state: "done", simulated: $simulated}
  + (if $op == "send" then {rank: 0, peer: 1, memory: .from, call}
     else {rank: 1, peer: 0, memory: .to, call: "MPI_Irecv"} end)
  + expected($op);

(map({key: "\(.op) \(.tag)", value: .}) | from_entries) as $got
| (if length != 2 * ($sent | length) or length == 0
   then "\(length) receipts for \($sent | length) messages" else empty end),
  ($sent[] | receipt("send", "recv") | . as $want | $got["\(.op) \(.tag)"]
   | select(. + $want != .) | "wanted \($want), got \(.)")
