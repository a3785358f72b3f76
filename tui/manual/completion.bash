# Completion of ptop for bash, with the bash-completion package.

_ptop() {
    local commands=(
@COMMANDS@
    )
    # Five words each: name, letter, value, commands, help.
    local options=(
@OPTIONS@
    )
    local cur prev words cword split command=watch names=() i
    _init_completion -s || return
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            _command_offset $((i + 1))
            return
        fi
    done
    [[ cword -eq 1 || ${words[1]} == -* ]] || command=${words[1]}

    for ((i = 0; i < ${#options[@]}; i += 5)); do
        [[ " ${options[i + 3]} " == *" $command "* ]] || continue
        names+=("--${options[i]}")
        local value=${options[i + 2]}
        [[ $value && ($prev == "--${options[i]}" || $prev == "-${options[i + 1]:-?}") ]] || continue
        case $value in
        FILE) _filedir ;;
        DIR) _filedir -d ;;
        PID) _pids ;;
        [a-z]*)
            value=${value%%\[*}
            mapfile -t COMPREPLY < <(compgen -W "${value//|/ }" -- "$cur")
            ;;
        esac
        return
    done

    if [[ $cur != -* && $command == @(view|report|diff) ]]; then
        _filedir
        return
    fi
    [[ cword -gt 1 || $cur == -* ]] || names=("${commands[@]%%:*}")
    mapfile -t COMPREPLY < <(compgen -W "${names[*]}" -- "$cur")
}

complete -F _ptop ptop
