#!/bin/bash
# Fails the build, naming every fault, unless the image is fit to boot as any role.
#   MILL_NVIDIA   true if the driver was asked for
# shellcheck source=image/node/common.sh
source "${0%/*}/common.sh"

faults=0
expect() {
    local claim=$1
    shift
    if "$@" >/dev/null; then
        echo "ok: $claim"
    else
        echo "FAILED: $claim" >&2
        faults=$((faults + 1))
    fi
}
prints() { [[ $("${@:2}") == "$1" ]]; }
empty() { [[ -z $1 ]] || ! echo "$1" >&2; }
none_exist() { empty "$(ls -d "$@" 2>/dev/null)"; }
all_units() { empty "$(systemctl is-enabled "${@:2}" 2>&1 | grep -vx "$1")"; }
silent() { empty "$("$@" 2>&1 || echo "exit code $?")"; }

expect 'the agent runs' mill-agent --version
expect 'Slurm runs' slurmd -V
expect 'Slurm can load PMIx' test -e /usr/lib/x86_64-linux-gnu/slurm-wlm/mpi_pmix.so
expect 'slurm is 60002' prints 60002 id -u slurm
expect 'user is 60004' prints 60004 id -u user
expect 'burrmill is 60000' prints burrmill:x:60000:slurm getent group burrmill
expect 'the agent and sshd start at boot' all_units enabled mill-agent-{boot,watch}.service ssh.service
expect "the roles' services wait for the agent" \
    all_units disabled autofs munge nfs-server slurmctld slurmd
expect 'nothing upgrades itself' all_units disabled apt-daily.timer apt-daily-upgrade.timer
mapfile -t units < <(dpkg --listfiles mill-agent | grep -E '/system/[^/]+\.(service|timer)$')
expect 'the units are valid' \
    silent systemd-analyze verify --man=no "${units[@]}" slurm{d,ctld}.service mill-host-key.service
expect 'GRUB boots the kernel' grep -q "vmlinuz-$(image_kernel)" /boot/grub/grub.cfg
expect 'homes are made at first login' grep -q pam_mkhomedir /etc/pam.d/common-session

if [[ $MILL_NVIDIA == true ]]; then
    for module in nvidia-current-open nvidia-current-open-uvm; do
        expect "$module is built for the kernel" modinfo -k "$(image_kernel)" "$module"
    done
    expect 'the driver has its tools' which nvidia-modprobe nvidia-persistenced nvidia-smi
fi

expect 'there is no secret' none_exist /etc/ssh/ssh_host_* /etc/munge/munge.key \
    /etc/slurm/slurm.{key,jwks} /root/.ssh /home/*/.ssh /var/lib/dkms/mok.key
expect 'there is no machine id' test ! -s /etc/machine-id
expect 'the agent talks to Google, not to a lab' none_exist /etc/default/mill-agent

((faults == 0)) || die "the image failed $faults of its checks"
