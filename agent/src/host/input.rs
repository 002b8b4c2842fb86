//! Reads a file that a user names, which may be far larger than it should be.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A file past the limit fails with `FileTooLarge`, and is not read if its size is known.
pub fn read(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let too_large = || {
        io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is larger than {} MiB", max_bytes >> 20),
        )
    };
    let file = File::open(path)?;
    let size =
        Some(file.metadata()?.len()).filter(|&size| size <= max_bytes).ok_or_else(too_large)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    if file.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 > max_bytes {
        return Err(too_large());
    }
    Ok(bytes)
}

pub fn read_text(path: &Path, max_bytes: u64) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read(path, max_bytes)?).into_owned())
}
