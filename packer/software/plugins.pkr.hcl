# In a file of its own, because Packer 1.9 would ignore its built-in plugins for these.
packer {
  required_plugins {
    googlecompute = {
      source  = "github.com/hashicorp/googlecompute"
      version = "~> 1.1"
    }
  }
}
