# shellcheck shell=sh
# Says at login whether the cluster is ready.

case $- in *i*) ;; *) return ;; esac
[ -d /run/mill-agent ] && command -v mill-agent >/dev/null || return 0
mill-agent banner

# A login that came before the software disk gets its environment at a later prompt.
if [ -n "${BASH_VERSION-}" ] && [ ! -e /etc/profile.d/mill-software.sh ]; then
    _mill_catch_up() {
        _mill_status=$?
        if [ -z "${_mill_caught_up-}" ] && [ -e /etc/profile.d/mill-software.sh ]; then
            _mill_caught_up=yes
            # shellcheck source=/dev/null
            . /etc/profile.d/mill-software.sh
        fi
        return "$_mill_status"
    }
    PROMPT_COMMAND="_mill_catch_up${PROMPT_COMMAND:+;$PROMPT_COMMAND}"
fi
