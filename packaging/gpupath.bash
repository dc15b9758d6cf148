# Completion for gpupath. The commands and their options come from its own --help.
# shellcheck shell=bash

_gpupath() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices='' at
    COMPREPLY=()
    # What follows -- is another command.
    for ((at = 2; at < COMP_CWORD; at++)); do
        if [ "${COMP_WORDS[at]}" = -- ]; then
            ! declare -F _command_offset >/dev/null || _command_offset $((at + 1))
            return
        fi
    done
    if [ "$COMP_CWORD" = 1 ]; then
        choices="--help $("$1" --help 2>/dev/null | sed -n 's/^gpupath \([a-z-]*\)\( [[(D].*\)\{0,1\}$/\1/p')"
    elif [ "$before" = --paths ]; then
        choices='auto peer gdr staged mpi'
    elif [[ $before =~ ^--(path|require)$ ]]; then
        choices='peer gdr staged'
    elif [ "$before" = --mover ]; then
        choices='auto gpupath mpi'
    elif [ "$before" = --table ]; then
        choices='findings pending paths links idle counters sizes sites regions matrix pairs all'
    elif [[ $word == -* ]]; then
        choices="--help $("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*' | sort -u)"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o bashdefault -o default -F _gpupath gpupath
