# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_mill_global_optspecs
    string join \n f/file= json h/help V/version
end

function __fish_mill_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_mill_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_mill_using_subcommand
    set -l cmd (__fish_mill_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c mill -n "__fish_mill_needs_command" -s f -l file -d 'The cluster file [default: the only *.cluster.yaml here]' -r -F
complete -c mill -n "__fish_mill_needs_command" -l json -d 'Print one JSON document instead of text'
complete -c mill -n "__fish_mill_needs_command" -s h -l help -d 'Print help'
complete -c mill -n "__fish_mill_needs_command" -s V -l version -d 'Print version'
complete -c mill -n "__fish_mill_needs_command" -f -a "init" -d 'Write a new cluster file'
complete -c mill -n "__fish_mill_needs_command" -f -a "check" -d 'Mark the mistakes in the cluster file, offline'
complete -c mill -n "__fish_mill_needs_command" -f -a "render" -d 'Write the cluster\'s Slurm config into a folder, offline'
complete -c mill -n "__fish_mill_using_subcommand init" -l name -d 'The cluster\'s name, with which its machines\' names start' -r
complete -c mill -n "__fish_mill_using_subcommand init" -l project -d 'The id of the Google Cloud project' -r
complete -c mill -n "__fish_mill_using_subcommand init" -l zone -d 'The zone of all machines and disks' -r
complete -c mill -n "__fish_mill_using_subcommand init" -l from-burrmill -d 'Convert this cluster file of BurrMill\'s, and say what could not be carried over' -r -F
complete -c mill -n "__fish_mill_using_subcommand init" -s f -l file -d 'The cluster file [default: the only *.cluster.yaml here]' -r -F
complete -c mill -n "__fish_mill_using_subcommand init" -l json -d 'Print one JSON document instead of text'
complete -c mill -n "__fish_mill_using_subcommand init" -s h -l help -d 'Print help'
complete -c mill -n "__fish_mill_using_subcommand check" -s f -l file -d 'The cluster file [default: the only *.cluster.yaml here]' -r -F
complete -c mill -n "__fish_mill_using_subcommand check" -l json -d 'Print one JSON document instead of text'
complete -c mill -n "__fish_mill_using_subcommand check" -s h -l help -d 'Print help'
complete -c mill -n "__fish_mill_using_subcommand render" -s f -l file -d 'The cluster file [default: the only *.cluster.yaml here]' -r -F
complete -c mill -n "__fish_mill_using_subcommand render" -l json -d 'Print one JSON document instead of text'
complete -c mill -n "__fish_mill_using_subcommand render" -s h -l help -d 'Print help'
