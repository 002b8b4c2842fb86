variable "manifest" {
  description = "What goes on the disk. The default is the sample, with Open MPI."
  type        = string
  default     = null
}

variable "output_dir" {
  description = "Where disk.raw, disk.tar.gz and contents.json are written."
  type        = string
  default     = "target/software"
}

variable "project" {
  description = "The project that owns the image."
  type        = string
  default     = null
}

variable "bucket" {
  description = "A Cloud Storage bucket that holds the upload until it is imported."
  type        = string
  default     = null
}

variable "image_family" {
  description = "The image's family, and the start of its name."
  type        = string
  default     = "burrmill-cns"
}

variable "access_token" {
  description = "A token to use in place of the application default credentials."
  type        = string
  default     = null
  sensitive   = true
}

locals {
  builder = "${path.root}/../../image/software"
}

# No VM is needed: the disk is assembled here, so the one that was tested is the one imported.
source "null" "software" {
  communicator = "none"
}

build {
  source "null.software" {
    name = "local"
  }

  source "null.software" {
    name = "google"
  }

  provisioner "shell-local" {
    inline = ["python3 -m mill_software \"$MANIFEST\" \"$OUTPUT\""]
    env = {
      MANIFEST   = coalesce(var.manifest, "${local.builder}/sample.toml")
      OUTPUT     = var.output_dir
      PYTHONPATH = local.builder
    }
  }

  post-processors {
    post-processor "artifice" {
      only  = ["null.google"]
      files = ["${var.output_dir}/disk.tar.gz"]
    }

    post-processor "googlecompute-import" {
      only                = ["null.google"]
      access_token        = var.access_token
      project_id          = var.project
      bucket              = var.bucket
      image_family        = var.image_family
      image_name          = "${var.image_family}-${formatdate("YYYYMMDD-hhmmss", timestamp())}"
      image_description   = "Common software disk, mounted at /opt"
      keep_input_artifact = true
    }
  }
}
