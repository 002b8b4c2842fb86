//! A node line's `Gres=`: a comma list of `name[:type][:no_consume][:count]`.

use crate::slurm::config::node::NodeLine;
use crate::slurm::syntax::number::gres_count;

/// All the items of one name.
#[derive(Debug, Default)]
pub struct Declared<'a> {
    pub name: &'a str,
    pub count: u64,
    pub types: Vec<(&'a str, u64)>,
    pub no_consume: bool,
    /// An item such as `gpu:2080ti`, whose last field starts with a digit and is no count.
    pub bad_count: Option<&'a str>,
    /// Slurm reads no more items of a name after a bad or a bare one.
    is_closed: bool,
}

impl<'a> Declared<'a> {
    pub fn on(line: &'a NodeLine) -> Vec<Self> {
        Self::parse(line.value("Gres").unwrap_or_default())
    }

    pub fn parse(list: &'a str) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for item in list.split(',').filter(|item| !item.is_empty()) {
            let name = item.split(':').next().unwrap_or(item);
            let index = all.iter().position(|gres| gres.name == name).unwrap_or_else(|| {
                all.push(Self { name, ..Self::default() });
                all.len() - 1
            });
            if let Some(gres) = all.get_mut(index).filter(|gres| !gres.is_closed) {
                gres.add(item);
            }
        }
        all
    }

    fn add(&mut self, item: &'a str) {
        // Slurm prints socket affinity as `gpu:2(S:0)`, and takes it back.
        let plain = item.rsplit_once('(').map_or(item, |(before, _)| before);
        let Some((front, last)) = plain.rsplit_once(':') else {
            (self.count, self.is_closed) = (1, true);
            return;
        };
        let (fields, count) = match last.starts_with(|c: char| c.is_ascii_digit()) {
            true => (front, gres_count(last)),
            false => (plain, Some(1)),
        };
        let Some(count) = count else {
            (self.bad_count, self.is_closed) = (Some(item), true);
            return;
        };
        self.count = self.count.saturating_add(count);
        for field in fields.split(':').skip(1).filter(|field| !field.is_empty()) {
            if field.eq_ignore_ascii_case("no_consume") {
                self.no_consume = true;
            } else if let Some((_, sum)) = self.types.iter_mut().find(|(kind, _)| *kind == field) {
                *sum = sum.saturating_add(count);
            } else {
                self.types.push((field, count));
            }
        }
    }

    pub fn mixes_typed_and_untyped(&self) -> bool {
        let typed = self.types.iter().map(|(_, count)| *count).fold(0, u64::saturating_add);
        !self.types.is_empty() && typed < self.count
    }
}
