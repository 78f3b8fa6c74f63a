# Bash completion for weir and weir-agent. It asks --help each time, so it knows whatever the program does.

# These two read the text of --help. This one prints each command with its summary.
_weir_commands() {
    sed -nE '/^(Usage: [^ ]+ COMMAND|Subcommands:)/,/^[A-Z]/s/^  ([a-z][a-z-]*) +/\1 /p'
}

_weir_options() {
    sed -nE 's/^  (-[^ ,]+(, ?-[^ ,]+)*).*/\1/p' | sed -E 's/[{][a-z]*[}]//g; s/, ?/\n/g'
}

_weir() {
    local program=${1/#\~/$HOME} current=$2 previous=$3 word choices help commands=()
    help=$("$program" --help 2>/dev/null)
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        _weir_commands <<<"$help" | cut -d' ' -f1 | grep -qxFe "$word" || continue
        commands+=("$word")
        help=$("$program" "${commands[@]}" --help 2>/dev/null)
    done

    if [[ $previous == @(-i|--interface|--dev) ]]; then
        choices=$(sed -nE 's/^ *([[:alnum:]._-]+):.*/\1/p' /proc/net/dev)
    elif [[ $current == -* ]]; then
        choices=$(_weir_options <<<"$help")
    elif [[ $previous != -* ]]; then
        choices=$(_weir_commands <<<"$help" | cut -d' ' -f1)
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$current")
}

# Where there are no choices, bash offers files.
complete -o bashdefault -o default -F _weir weir weir-agent
