#!/bin/bash
# Removes everything that is secret, or that identifies the machine the image was built on.
# shellcheck source=image/node/common.sh
source "${0%/*}/common.sh"

# These would write their files again on the way down.
systemctl stop systemd-random-seed.service systemd-timesyncd.service
journalctl --relinquish-var

# On Google Cloud, the account that the guest agent made for Packer. It stays logged in.
if [[ ${SUDO_USER:-root} != root ]]; then
    systemctl stop google-guest-agent-manager.service google-guest-agent.service || true
    userdel --force --remove "$SUDO_USER"
    rm -f /var/lib/google/google_users /etc/google_instance_id
fi

rm -rf /etc/ssh/ssh_host_* /etc/munge/munge.key /var/lib/munge/* /root/.ssh /root/.bash_history \
    /var/lib/dkms/mok.key /etc/nvme/hostid /etc/nvme/hostnqn /etc/hostname \
    /var/lib/dbus/machine-id /var/lib/systemd/random-seed /var/lib/systemd/credential.secret \
    /var/log/journal/* /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb
# The build VM's name and address. Only the diverted google_set_hostname would replace them.
sed -i '/Added by Google/{/ metadata\.google\.internal/!d}' /etc/hosts
find /var/log -type f -delete
# Empty, not absent: without the file systemd would enable every service at the next boot.
: >/etc/machine-id

# Deleted keys must not linger in the free blocks of the disk either.
sync
fstrim /
