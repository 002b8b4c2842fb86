//! Reads a gzipped tar into a tree.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tar::EntryType;

use super::builder::{Builder, MAX_BYTES, MAX_ENTRIES, named, too_large};
use super::entry::Entry;
use super::inflate::{GZIP_MAGIC, Gauge, Inflate};
use super::tree::Tree;

/// Long names and pax records, which the tar reader holds in memory.
const HEADER_ALLOWANCE: u64 = 1 << 20;
const MAX_STREAM_BYTES: u64 = MAX_BYTES + MAX_ENTRIES as u64 * 4096;

pub fn read(zipped: &[u8]) -> Result<Tree, String> {
    if !zipped.starts_with(GZIP_MAGIC) {
        return Err("the data is not gzip; make a bundle with `mill-agent config pack`".into());
    }
    let gauge = Gauge::default();
    let mut archive = tar::Archive::new(Inflate::new(zipped, &gauge));
    let mut entries = archive.entries().map_err(damaged)?;
    let mut builder = Builder::default();
    loop {
        gauge.allowance.set(HEADER_ALLOWANCE);
        let Some(entry) = entries.next() else { break };
        let mut entry = entry.map_err(damaged)?;
        let path = PathBuf::from(OsStr::from_bytes(&entry.path_bytes()));
        if gauge.total.get() > MAX_STREAM_BYTES {
            return Err(named(&path, &too_large()));
        }
        builder.reserve(&path, entry.size())?;
        gauge.allowance.set(entry.size());
        add(&mut builder, &path, &mut entry)?;
    }
    if gauge.ended.get() {
        return Err("the tar archive is truncated: it has no end marker".into());
    }
    // The gzip CRC is checked only at the very end of the stream.
    gauge.allowance.set(MAX_BYTES);
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
    builder.finish()
}

fn add(
    builder: &mut Builder,
    path: &Path,
    entry: &mut tar::Entry<'_, impl Read>,
) -> Result<(), String> {
    let unreadable = |error| named(path, &damaged(error));
    let target = PathBuf::from(OsStr::from_bytes(&entry.link_name_bytes().unwrap_or_default()));
    let parsed = match entry.header().entry_type() {
        // `git archive` starts with one.
        EntryType::XGlobalHeader => {
            return io::copy(entry, &mut io::sink()).map(drop).map_err(damaged);
        }
        EntryType::Directory => Entry::Folder,
        EntryType::Regular if path.as_os_str().as_bytes().ends_with(b"/") => Entry::Folder,
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            if is_pax_sparse(entry).map_err(unreadable)? {
                return Err(named(path, "it is a sparse file; run tar without --sparse"));
            }
            let mut contents = Vec::new();
            contents
                .try_reserve_exact(entry.size() as usize)
                .map_err(|_| named(path, "there is not enough memory for it"))?;
            if entry.read_to_end(&mut contents).map_err(unreadable)? as u64 != entry.size() {
                return Err(named(path, "the archive is truncated inside it"));
            }
            Entry::File { mode: entry.header().mode().map_err(unreadable)?, contents }
        }
        EntryType::Symlink => Entry::Link(target),
        EntryType::Link => return builder.add_copy(path, &target),
        EntryType::Char | EntryType::Block => return Err(named(path, "it is a device")),
        _ => return Err(named(path, "it is a FIFO or other special file")),
    };
    builder.add(path, parsed)
}

fn is_pax_sparse(entry: &mut tar::Entry<'_, impl Read>) -> io::Result<bool> {
    let mut records = entry.pax_extensions()?.into_iter().flatten().flatten();
    Ok(records.any(|record| record.key_bytes().starts_with(b"GNU.sparse.")))
}

fn damaged(error: io::Error) -> String {
    match error.kind() {
        io::ErrorKind::FileTooLarge => "the archive has an oversized header or padding".into(),
        io::ErrorKind::UnexpectedEof => "the gzip data is truncated".into(),
        _ => format!(
            "the archive is corrupt or truncated ({})",
            crate::text::one_line(&error.to_string(), 120)
        ),
    }
}
