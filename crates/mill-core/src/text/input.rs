//! Reads a file that a user names, which may be far larger than it should be.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A file past the limit fails with `FileTooLarge`, and is not read if its size is known.
pub fn read(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_stream(&file, file.metadata()?.len(), max_bytes)
}

pub fn read_stream(stream: impl Read, expected_bytes: u64, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if expected_bytes <= max_bytes {
        bytes.try_reserve_exact(expected_bytes as usize)?;
        if stream.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 <= max_bytes {
            return Ok(bytes);
        }
    }
    let message = format!("it is larger than {} MiB", max_bytes >> 20);
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

/// The file's text, by [`decode`](super::decode).
pub fn read_text(path: &Path, max_bytes: u64) -> io::Result<String> {
    Ok(super::decode(&read(path, max_bytes)?).into_owned())
}

/// The text of one of Slurm's files, by [`decode_keeping_bom`](super::decode_keeping_bom).
pub fn read_text_keeping_bom(path: &Path, max_bytes: u64) -> io::Result<String> {
    Ok(super::decode_keeping_bom(&read(path, max_bytes)?).into_owned())
}
