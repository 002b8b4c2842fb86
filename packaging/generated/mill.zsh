#compdef mill

autoload -U is-at-least

_mill() {
    typeset -A opt_args
    typeset -a _arguments_options
    local ret=1

    if is-at-least 5.2; then
        _arguments_options=(-s -S -C)
    else
        _arguments_options=(-s -C)
    fi

    local context curcontext="$curcontext" state line
    _arguments "${_arguments_options[@]}" : \
'-f+[The cluster file \[default\: the only *.cluster.yaml here\]]:FILE:_files' \
'--file=[The cluster file \[default\: the only *.cluster.yaml here\]]:FILE:_files' \
'--json[Print one JSON document instead of text]' \
'-h[Print help]' \
'--help[Print help]' \
'-V[Print version]' \
'--version[Print version]' \
":: :_mill_commands" \
"*::: :->mill" \
&& ret=0
    case $state in
    (mill)
        words=($line[1] "${words[@]}")
        (( CURRENT += 1 ))
        curcontext="${curcontext%:*:*}:mill-command-$line[1]:"
        case $line[1] in
            (init)
_arguments "${_arguments_options[@]}" : \
'--name=[The cluster'\''s name, with which its machines'\'' names start]:NAME:_default' \
'--project=[The id of the Google Cloud project]:ID:_default' \
'--zone=[The zone of all machines and disks]:ZONE:_default' \
'--from-burrmill=[Convert this cluster file of BurrMill'\''s, and say what could not be carried over]:FILE:_files' \
'-f+[The cluster file \[default\: the only *.cluster.yaml here\]]:FILE:_files' \
'--file=[The cluster file \[default\: the only *.cluster.yaml here\]]:FILE:_files' \
'--json[Print one JSON document instead of text]' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(check)
_arguments "${_arguments_options[@]}" : \
'-f+[The cluster file \[default\: the only *.cluster.yaml here\]]:FILE:_files' \
'--file=[The cluster file \[default\: the only *.cluster.yaml here\]]:FILE:_files' \
'--json[Print one JSON document instead of text]' \
'-h[Print help]' \
'--help[Print help]' \
&& ret=0
;;
(render)
_arguments "${_arguments_options[@]}" : \
'-f+[The cluster file \[default\: the only *.cluster.yaml here\]]:FILE:_files' \
'--file=[The cluster file \[default\: the only *.cluster.yaml here\]]:FILE:_files' \
'--json[Print one JSON document instead of text]' \
'-h[Print help]' \
'--help[Print help]' \
':dir -- A new or empty folder, or one that an earlier `render` wrote:_files -/' \
&& ret=0
;;
        esac
    ;;
esac
}

(( $+functions[_mill_commands] )) ||
_mill_commands() {
    local commands; commands=(
'init:Write a new cluster file' \
'check:Mark the mistakes in the cluster file, offline' \
'render:Write the cluster'\''s Slurm config into a folder, offline' \
    )
    _describe -t commands 'mill commands' commands "$@"
}
(( $+functions[_mill__subcmd__check_commands] )) ||
_mill__subcmd__check_commands() {
    local commands; commands=()
    _describe -t commands 'mill check commands' commands "$@"
}
(( $+functions[_mill__subcmd__init_commands] )) ||
_mill__subcmd__init_commands() {
    local commands; commands=()
    _describe -t commands 'mill init commands' commands "$@"
}
(( $+functions[_mill__subcmd__render_commands] )) ||
_mill__subcmd__render_commands() {
    local commands; commands=()
    _describe -t commands 'mill render commands' commands "$@"
}

if [ "$funcstack[1]" = "_mill" ]; then
    _mill "$@"
else
    compdef _mill mill
fi
