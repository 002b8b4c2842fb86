# shellcheck shell=sh
# Says at login whether the cluster is ready.

case $- in *i*) ;; *) return ;; esac
[ -d /run/mill-agent ] && command -v mill-agent >/dev/null || return 0
mill-agent banner

_mill_is_ready() { grep -qs '^  "phase": "ready"' /run/mill-agent/status.json; }

# SSH doesn't wait for the boot, so a login may come before the software disk and the shared home.
_mill_catch_up() {
    _mill_status=$?
    if [ -z "${_mill_caught_up-}" ] && _mill_is_ready; then
        _mill_caught_up=yes
        # shellcheck source=/dev/null
        [ ! -e /etc/profile.d/mill-software.sh ] || . /etc/profile.d/mill-software.sh
        [ "$PWD" != "$HOME" ] || cd "$HOME" || echo 'Log in once more to get your shared home.'
    fi
    return "$_mill_status"
}

if [ -n "${BASH_VERSION-}" ] && ! _mill_is_ready; then
    PROMPT_COMMAND="_mill_catch_up${PROMPT_COMMAND:+;$PROMPT_COMMAND}"
fi
