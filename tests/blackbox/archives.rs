//! Builds bundles, among them ones that no honest tar would make.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

#[derive(Clone)]
pub struct Entry {
    pub path: String,
    pub kind: EntryType,
    pub mode: u32,
    pub contents: Vec<u8>,
    pub target: String,
}

pub fn file(path: &str, contents: &str) -> Entry {
    Entry { contents: contents.into(), ..special(path, EntryType::Regular, "") }
}

pub fn with_mode(path: &str, mode: u32) -> Entry {
    Entry { mode, ..file(path, "#!/bin/sh\n") }
}

pub fn special(path: &str, kind: EntryType, target: &str) -> Entry {
    Entry { path: path.into(), kind, mode: 0o664, contents: Vec::new(), target: target.into() }
}

pub fn tar_of(entries: &[Entry]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for entry in entries {
        let mut header = Header::new_gnu();
        // Straight into the header, since the setters refuse `..`.
        let raw = header.as_old_mut();
        raw.name[..entry.path.len()].copy_from_slice(entry.path.as_bytes());
        raw.linkname[..entry.target.len()].copy_from_slice(entry.target.as_bytes());
        header.set_entry_type(entry.kind);
        header.set_mode(entry.mode);
        header.set_size(entry.contents.len() as u64);
        header.set_cksum();
        tar.append(&header, entry.contents.as_slice()).unwrap();
    }
    tar.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn encode(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub fn bundle_of(revision: &str, entries: &[Entry]) -> String {
    format!("# {revision}\n{}\n", encode(&gzip(&tar_of(entries))))
}
