# shellcheck shell=bash
# Sourced by every provisioner. They run as root, in a VM or a chroot, and may be run again.

set -euo pipefail
export DEBIAN_FRONTEND=noninteractive
umask 022

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

apt_get() {
    apt-get --yes --quiet --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"
}

# Lets a provisioner leave the network alone when its packages are there already.
all_installed() {
    local states
    states=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$@" 2>/dev/null) || return 1
    ! grep -qvx installed <<<"$states"
}

# Debian starts a daemon as soon as it is installed, which would leave its state in the image.
install_stopped() {
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
    apt_get install "$@"
    rm /usr/sbin/policy-rc.d
}

# Copies a tree over /, with modes that don't depend on the umask of whoever checked it out.
install_tree() {
    local file mode
    while IFS= read -r file; do
        mode=644
        [[ $(head -c2 "$1/$file") != '#!' ]] || mode=755
        install -D --mode="$mode" "$1/$file" "/$file"
    done < <(find "$1" -type f -printf '%P\n')
}

# The kernel that the image will boot, which after an upgrade is not the running one.
image_kernel() {
    linux-version list | linux-version sort | tail -n1
}

# Enables or disables units for the next boot. Their SysV twins are slow to change, and unused.
set_units() {
    SYSTEMCTL_SKIP_SYSV=1 systemctl --quiet --no-reload "$@"
}
