//! Tells which GRES stand for NVIDIA GPUs. Slurm knows only `gpu`, but sites choose other names.

use super::{Declared, GresEntries, is_shared};
use crate::catalog::gpu::GpuModel;
use crate::slurm::config::node::Node;

/// Devices that the hardware probe doesn't see.
const OTHER_VENDORS: &[&str] = &["/dev/dri/", "/dev/kfd", "/dev/accel", "/dev/neuron"];

/// The known model that `text` names, be it `t4`, `tesla_t4` or `NVIDIA A100-SXM4-40GB`.
pub fn model_in(text: &str) -> Option<&'static str> {
    GpuModel::named_in(text).map(|model| model.name)
}

/// The GRES of `node` that promise NVIDIA GPUs.
pub fn all<'a>(node: &Node<'a>) -> Vec<Declared<'a>> {
    let gres_entries = GresEntries::of(node).unwrap_or_default();
    let mut declared = Declared::on(node.line);
    declared.retain(|gres| is_gpu(gres, &gres_entries));
    declared
}

/// The one that promises most. Two names are taken for two views of the same cards.
pub fn declared<'a>(node: &Node<'a>) -> Option<Declared<'a>> {
    all(node).into_iter().rev().max_by_key(Declared::cards)
}

fn is_gpu(gres: &Declared, gres_entries: &GresEntries) -> bool {
    let name = gres.name.to_ascii_lowercase();
    let has_file = |starts: &[&str]| {
        let mut files = gres_entries.named(gres.name).flat_map(|gres_entry| &gres_entry.files);
        files.any(|file| starts.iter().any(|start| file.starts_with(start)))
    };
    let detects_other = gres_entries
        .autodetect
        .is_some_and(|entry| !entry.value().to_ascii_lowercase().contains("nv"));
    if has_file(OTHER_VENDORS) || detects_other || is_shared(&name) {
        return false;
    }
    let is_amount = ["mem", "ram", "util", "core", "share"].iter().any(|word| name.contains(word));
    let sounds_like_one = ["gpu", "cuda", "nvidia"].iter().any(|word| name.contains(word))
        || model_in(&name).is_some()
        || gres.types.iter().any(|(kind, _)| model_in(kind).is_some());
    name == "gpu"
        || (!gres.no_consume && !is_amount && (sounds_like_one || has_file(&["/dev/nvidia"])))
}

impl Node<'_> {
    /// The NVIDIA GPUs that its `Gres` promises, under whatever name.
    pub fn declared_gpus(&self) -> u64 {
        declared(self).map_or(0, |gpus| gpus.cards())
    }
}

impl Declared<'_> {
    /// How many physical GPUs it takes. MIG slices, such as `1g.5gb`, may all be on one.
    pub fn cards(&self) -> u64 {
        if self.is_sliced() { self.count.min(1) } else { self.count }
    }

    pub fn is_sliced(&self) -> bool {
        self.types.iter().any(|(kind, _)| kind.contains("g.") && kind.ends_with("gb"))
    }
}
