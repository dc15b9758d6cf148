# What must hold of the receipts of any finished job; prints what does not.
def direct: if .path == "peer" or .path == "gdr" then .path else null end;
def watched: env.GPUPATH_MOVER == "mpi" or (env.MAY_HAND_OVER and (.reason_code // "" | test("^mpi_|^unobserved$")));
def moved: .state == "done" or .state == "truncated";

(select((length == 0) != ($none != "")) | "there are \(length) receipts"),
(.[] | select(.state == "pending") | "left pending: \(.)"),
(.[] | select(moved and ((.path == null) != (.reason_code == "unobserved") or .reason == null or .move_us < 0 or .start_us < 0))
 | "incomplete: \(.)"),
(.[] | select(moved and .bytes > 0 and .move_us > 0
              and ((.gb_per_s * .move_us * 1000 / .bytes - 1) | fabs) > 1e-6)
 | "bandwidth is not bytes over moving time: \(.)"),
(.[] | select(moved and .bytes > 0 and .path != "host" and (.move_us > 0 and (watched or .wait_us >= 0) | not))
 | "not timed: \(.)"),
(.[] | select(moved and (watched | not) and (.path == "gdr") != (.nic != null)) | "gdr, and only that, names a NIC: \(.)"),
(.[] | select(moved and .mover != (if watched or .path == "host" then "mpi" else "gpupath" end)) | "wrong mover: \(.)"),
(.[] | select(.reason_code == "unobserved" and (watched | not)) | "gpupath does not know its own path: \(.)"),
(map(select(.seq != null))
 | group_by([.comm, .tag, .seq, (if .op == "send" then [.rank, .peer] else [.peer, .rank] end)])[]
 | if (map(.op) | sort) != ["recv", "send"] then "not one send and one receive: \(.)"
   elif all(.state == "done") and .[0].bytes != .[1].bytes then "sizes differ: \(.)"
   elif (.[0] | direct) != (.[1] | direct) then "paths differ: \(.)"
   else empty end)
