#!/bin/sh
# Prints a man page, made from the command's own help or from the header, so that none can go stale.
#
#   manual.sh 1 GPUPATH VERSION DOCDIR      manual.sh 3 HEADER VERSION DOCDIR
set -eu

# shellcheck disable=SC2016 # the backquotes are Markdown's
plain() { sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/`\([^`]*\)`/\\fB\1\\fR/g' -e 's/^\./\\\&./'; }

command_page() { # GPUPATH
    cat <<'END'
.SH NAME
gpupath \- move an MPI program's GPU buffers, with a receipt for each transfer
.SH SYNOPSIS
.nf
mpirun \-n 4 \fBgpupath run\fR \-\- ./app
\fBgpupath report\fR gpupath\-receipts
.fi
.SH DESCRIPTION
gpupath lets an unchanged MPI program send and receive NVIDIA GPU buffers.
Each message moves by CUDA peer copy, by GPUDirect RDMA or through pinned memory,
and leaves a receipt that says which path ran, why, and how fast.
.SH COMMANDS
END
    for name in $("$1" --help | sed -n 's/^gpupath \([a-z]*\)\( [[(D].*\)\{0,1\}$/\1/p'); do
        "$1" "$name" --help | plain | awk -v name="$name" '
            NR == 1 { sub(/^usage: /, ""); print ".SS " name "\n.B " $0 "\n.PP"; next }
            NR <= 4 { if ($0 != "") print; next }
            /^  \\-\\-[^ ]* [^ ]*   \\-/ { print ".IP\n" substr($0, 3); next }
            /^  \\-/ {
                match($0, /^  \\-[^ ]*( [A-Z][A-Z,.]*)?(, \\-[^ ]* [A-Z]*)?/)
                text = substr($0, RLENGTH + 1)
                sub(/^ */, "", text)
                print ".TP\n.B " substr($0, 3, RLENGTH - 2) "\n" text
                next
            }
            /^ / { sub(/^ */, ""); print; next }
            { print ".PP\n" $0 }'
    done
    printf '.SH ENVIRONMENT\nSizes take K, M, G or T, as powers of 1024.\n'
    "$1" settings | plain | awk -F ' *[|] *' '
        NR > 2 { print ".TP\n" $2 " (" $4 ($3 == "" ? "" : "; default " $3) ")\n" $5 }'
    cat <<'END'
.SH EXIT STATUS
0 on success, 1 for a failed expectation or check, and 2 for bad usage or input.
\fBrun\fR becomes the program, and so has its status.
.SH SEE ALSO
.BR gpupath (3),
.BR mpirun (1)
END
}

library_page() { # HEADER
    printf '.SH NAME\ngpupath'
    sed -n 's/^[a-z].*[ *]\(gpupath_[a-z_]*\)(.*/, \1/p' "$1" | tr -d '\n'
    cat <<'END'
 \- the C interface of gpupath
.SH SYNOPSIS
.nf
#include <gpupath.h>
mpicc app.c $(pkg\-config \-\-cflags \-\-libs gpupath)
.fi
.SH DESCRIPTION
END
    # Comments become prose, and each follows its declaration's.
    plain <"$1" | awk '
        function end_code() { if (code) print ".fi\n.RE"; code = 0 }
        /^#(if|endif|include|define GPUPATH_H$)|^extern|^}$/ { next }
        /^$/ { end_code(); next }
        /^\/\*/ { end_code(); prose = 1; print ".PP" }
        prose {
            prose = $0 !~ /\*\/$/
            sub(/ *\*\/$/, ""); sub(/^(\/\*\*?| \*) */, "")
            if (sub(/^(\\-)+\\-\\- /, "")) {
                sub(/ (\\-)+$/, "")
                print ".SS " substr($0, 1, index($0, ". ") - 1) "\n" substr($0, index($0, ". ") + 2)
            } else if (sub(/^\\- /, "")) print ".IP \\(bu 2\n" $0
            else if ($1 ~ /^@(param|retval)/) print ".TP\n.B " $2 "\n" substr($0, length($1 $2) + 3)
            else if (sub(/^@return /, "")) print ".TP\n.B Returns\n" $0
            else if ($0 != "") print
            next
        }
        { if (!code++) print ".RS 4\n.nf"; print }
        END { end_code() }'
    printf '.SH SEE ALSO\n.BR gpupath (1)\n'
}

printf '.TH GPUPATH %s "" "gpupath %s"\n.nh\n.ad l\n' "$1" "$3"
if [ "$1" = 1 ]; then command_page "$2"; else library_page "$2"; fi
printf '.PP\nThe manual is in %s.\n' "$(echo "$4" | plain)"
