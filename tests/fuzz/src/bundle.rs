use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use mill_core::bundle::{Bundle, Published, pack};
use mill_core::diagnostic::render::render;
use mill_core::failure::Failure;
use mill_core::lint::lint;
use mill_core::slurm::Version;

const BLOCK: usize = 512;

/// The input is tried as a bundle, and as the tar inside one.
pub fn bundle(input: &[u8]) {
    if let Ok(Published::Object { bucket, .. }) = Published::parse(&String::from_utf8_lossy(input))
    {
        assert!(!bucket.contains(['/', '?', '#']));
    }
    opens_whole_or_is_refused(input);
    let mut zipped = GzEncoder::new(Vec::new(), Compression::none());
    zipped.write_all(&with_right_checksums(input)).unwrap();
    opens_whole_or_is_refused(&zipped.finish().unwrap());
}

fn opens_whole_or_is_refused(packed: &[u8]) {
    match Bundle::open(packed) {
        Ok(bundle) => {
            bundle.tree.assert_safe();
            render(&lint(&bundle.tree, &[], Version::DEFAULT));
            let again = match pack(&bundle.tree, Some(&bundle.revision)) {
                Ok(packed) => Bundle::open(&packed).unwrap(),
                // The tar crate can't write a long name that isn't UTF-8.
                Err(error) => return assert!(error.to_string().contains('\u{fffd}'), "{error}"),
            };
            assert_eq!((again.tree, again.revision), (bundle.tree, bundle.revision));
        }
        Err(error) => assert_eq!(Failure::exit_code(&error), 78, "{error}"),
    }
}

/// Without this, nearly every change to a header would get no further than its checksum.
fn with_right_checksums(tar: &[u8]) -> Vec<u8> {
    let mut tar = tar.to_vec();
    let mut at = 0_usize;
    while let Some(block) = tar.get_mut(at..).and_then(<[u8]>::first_chunk_mut::<BLOCK>) {
        if *block == [0; BLOCK] {
            break;
        }
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        *block = *header.as_bytes();
        let blocks = header.entry_size().unwrap_or(0).div_ceil(BLOCK as u64) as usize;
        at = at.saturating_add((blocks + 1).saturating_mul(BLOCK));
    }
    tar
}
