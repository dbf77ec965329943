# bash completion for res.  Commands and options come from its --help.

_res() {
    local res=${1/#\~\//$HOME/} word=$2 command=${COMP_WORDS[1]} names
    if ((COMP_CWORD == 1)); then
        names="--help $("$res" --help | sed -n 's/^  res \([^ ]*\).*/\1/p')"
    elif [[ $word == -* ]]; then
        names=$("$res" "$command" --help 2>/dev/null |
            sed -En 's/^  (-[a-zA-Z], )?(--[-a-z]+).*/\2/p')
    fi
    # Where nothing matches, bash offers files.
    mapfile -t COMPREPLY < <(compgen -W "${names-}" -- "$word")
}

complete -o default -F _res res
