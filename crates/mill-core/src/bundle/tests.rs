use std::path::Path;

use proptest::prelude::*;

use super::builder::Builder;
use super::entry::Entry;
use super::*;

fn file(contents: &[u8]) -> Entry {
    Entry::File { mode: 0o644, contents: contents.into() }
}

fn tree(entries: impl IntoIterator<Item = (String, Entry)>) -> Result<Tree, String> {
    let mut builder = Builder::default();
    builder.add(Path::new("slurm.conf"), file(b"ClusterName=a\n"))?;
    for (path, entry) in entries {
        builder.add(Path::new(&path), entry)?;
    }
    builder.finish()
}

#[test]
fn a_link_cannot_leave_by_way_of_another() {
    let link = |path: &str, target: &str| (path.to_owned(), Entry::Link(target.into()));
    assert!(tree([link("a/up", "..")]).is_ok());
    let error = tree([link("a/up", ".."), link("out", "a/up/..")]).unwrap_err();
    assert_eq!(error, "entry `out`: it is a link that leaves the config folder");
}

proptest! {
    #[test]
    fn what_is_packed_opens_the_same(
        files in prop::collection::btree_map("([a-c]/){0,3}[d-z é]{1,120}", any::<Vec<u8>>(), 0..6)
    ) {
        let tree = tree(files.into_iter().map(|(path, contents)| (path, file(&contents)))).unwrap();
        let opened = Bundle::open(&pack(&tree, Some("r 1")).unwrap()).unwrap();
        prop_assert_eq!(opened.tree, tree);
        prop_assert_eq!(opened.revision, "r 1");
    }

    #[test]
    fn damage_is_refused_or_harmless(at in any::<prop::sample::Index>(), byte: u8, cut: bool) {
        let tree = tree([("gres.conf".into(), file(b"Name=gpu\n"))]).unwrap();
        let mut packed = pack(&tree, None).unwrap();
        let at = at.index(packed.len());
        if cut { packed.truncate(at) } else { packed[at] = byte }
        match Bundle::open(&packed) {
            Ok(opened) => prop_assert_eq!(opened.tree, tree),
            Err(error) => prop_assert_eq!(Failure::exit_code(&error), 78),
        }
    }
}
