#!/bin/bash
# Fixed ids, so that files on the filer and the controller's disk keep their owners from one
# image to the next. Runs before Slurm's packages, which would pick another id for `slurm`.
# shellcheck source=image/node/common.sh
source "${0%/*}/common.sh"

mkdir -p /usr/lib/sysusers.d
cat >/usr/lib/sysusers.d/00-mill.conf <<'END'
g burrmill   60000
u slurm      60002       "Slurm"                          /nonexistent
m slurm      burrmill
u user       60004:60000 "Owner of everything in /mill"   /nonexistent
u mill-admin 60006       "Login that needs no filer"      /var/lib/mill-admin /bin/bash
END
systemd-sysusers 00-mill.conf
install -d --owner=mill-admin --group=mill-admin --mode=700 /var/lib/mill-admin
