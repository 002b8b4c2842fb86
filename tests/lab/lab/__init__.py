"""Real VMs from the node image, on a private network, against the emulated cloud."""
