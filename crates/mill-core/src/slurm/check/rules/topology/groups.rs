//! `topology/block` and `topology/ring`: named groups of nodes, with nothing above them.

use std::collections::BTreeSet;

use super::{Islands, fault};
use crate::diagnostic::Diagnostic;
use crate::slurm::Version;
use crate::slurm::config::node::hostlist;
use crate::slurm::config::node_index::NodeIndex;
use crate::slurm::syntax::number::split_integer;
use crate::slurm::syntax::{Entry, Record};

const MAX_RING: usize = 16;
/// The largest block size is the smallest times two to this power.
const MAX_LEVEL: u32 = 15;

/// A job may span blocks, so they make one island.
pub fn blocks(
    records: &[&Record],
    sizes: Option<&Entry>,
    index: Option<&NodeIndex>,
    version: Version,
) -> Result<Islands, Diagnostic> {
    let is_strict = !version.has_dynamic_topology();
    let (mut base, mut all) = (sizes.map(base_size).transpose()?.unwrap_or(0), BTreeSet::new());
    for record in records {
        let (head, name) = (&record.head, record.head.value());
        if is_strict && record.entry("Nodes").is_none() {
            return Err(fault(head, format!("block {name} has no Nodes")));
        }
        let nodes = nodes(record, index, version)?;
        if base == 0 {
            base = nodes.len();
        } else if is_strict && index.is_some() && nodes.len() < base {
            let count = nodes.len();
            let cause = format!(
                "block {name} has {count} declared nodes, fewer than the block size {base}"
            );
            return Err(fault(head, cause));
        }
        all.extend(nodes);
    }
    match records.first().filter(|_| base == 0 && index.is_some()) {
        Some(first) => Err(fault(&first.head, "no block has a declared node".into())),
        None => Ok(vec![all.into_iter().collect()]),
    }
}

fn base_size(entry: &Entry) -> Result<usize, Diagnostic> {
    let sizes = entry.value().split(',').filter(|size| !size.is_empty());
    let mut sizes = sizes.map(|size| usize::try_from(split_integer(size).0).unwrap_or(0));
    let base = sizes.next().unwrap_or(0);
    let fits =
        |size: usize| (0..=MAX_LEVEL).any(|level| base.checked_mul(1 << level) == Some(size));
    match base > 0 && sizes.all(fits) {
        true => Ok(base),
        false => {
            Err(fault(entry, "BlockSizes isn't a size, then that size times powers of two".into()))
        }
    }
}

pub fn rings(
    records: &[&Record],
    index: Option<&NodeIndex>,
    version: Version,
) -> Result<Islands, Diagnostic> {
    let ring = |record: &&Record| match nodes(record, index, version)? {
        nodes if nodes.len() > MAX_RING => {
            Err(fault(&record.head, format!("a ring has more than {MAX_RING} nodes")))
        }
        nodes => Ok(nodes),
    };
    records.iter().map(ring).collect()
}

fn nodes(
    record: &Record,
    index: Option<&NodeIndex>,
    version: Version,
) -> Result<Vec<usize>, Diagnostic> {
    let list = record.entry("Nodes").map(|entry| hostlist(entry, version)).transpose()?;
    Ok(index.zip(list).map(|(index, list)| index.named_by(&list)).unwrap_or_default())
}
