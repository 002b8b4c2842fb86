"""What the Python tests share: the emulated cloud, a private network, and clusters in it."""
