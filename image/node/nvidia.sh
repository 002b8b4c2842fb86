#!/bin/bash
# Adds Debian's NVIDIA driver, compiled for the image's kernel. Runs only with nvidia_driver=true.
# shellcheck source=image/node/common.sh
source "${0%/*}/common.sh"

# The open kernel modules drive Turing (T4) and everything newer.
packages=(
    linux-image-cloud-amd64 linux-headers-cloud-amd64 nvidia-open-kernel-dkms
    libcuda1 nvidia-modprobe nvidia-persistenced nvidia-smi
)

enable_non_free() {
    local components='main contrib non-free non-free-firmware' file
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
        [[ -f $file ]] || continue
        sed -Ei "s/^(deb .*|Components:) main\b.*/\1 $components/" "$file"
    done
}

if ! all_installed "${packages[@]}"; then
    enable_non_free
    apt_get update
    install_stopped "${packages[@]}"
fi

install_tree "${0%/*}/nvidia-files"
# One image serves every role, so the driver starts only when udev sees a GPU.
set_units disable nvidia-persistenced.service
