//! What a machine really has. This is also the format of `probe --json`.

use serde::{Deserialize, Serialize};

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hardware {
    pub format: u32,
    /// As slurmd counts it.
    pub memory_mib: u64,
    /// Online hardware threads, which GCE calls vCPUs.
    pub cpus: u32,
    pub sockets: u32,
    pub cores_per_socket: u32,
    pub threads_per_core: u32,
    /// The size of the file system at `/tmp`, where known.
    #[serde(default)]
    pub tmp_disk_mib: Option<u64>,
    #[serde(default)]
    pub gpus: Vec<Gpu>,
    /// Every `/dev/nvidia*` path, `nvidiactl` and `nvidia-uvm` included.
    #[serde(default)]
    pub device_files: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gpu {
    /// Such as `0000:00:04.0`.
    pub pci_address: Option<String>,
    /// Vendor and device, such as `10de:27b8`.
    pub pci_id: Option<String>,
    /// Such as `NVIDIA L4`.
    pub model: Option<String>,
    /// The kernel driver bound to it. Only `nvidia` serves CUDA.
    pub driver: Option<String>,
    pub driver_version: Option<String>,
    /// Its `/dev/nvidiaN`, once that file exists.
    pub device_file: Option<String>,
}

impl Gpu {
    /// For a machine that is only described.
    pub fn working(number: u64, model: Option<&str>) -> Self {
        Self {
            model: model.map(Into::into),
            driver: Some("nvidia".into()),
            device_file: Some(format!("/dev/nvidia{number}")),
            ..Self::default()
        }
    }

    pub fn has_driver(&self) -> bool {
        self.driver.as_deref() == Some("nvidia")
    }

    pub fn is_usable(&self) -> bool {
        self.has_driver() && self.device_file.is_some()
    }
}
