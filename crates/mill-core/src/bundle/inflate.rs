//! Unzips the archive, and never gives more bytes than its reader has been allowed.

use std::cell::Cell;
use std::io::{self, Read};

use flate2::bufread::GzDecoder;

pub const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// Lets the loop over the entries limit and watch the stream, which the tar reader owns.
#[derive(Default)]
pub struct Gauge {
    pub allowance: Cell<u64>,
    pub total: Cell<u64>,
    pub ended: Cell<bool>,
}

pub struct Inflate<'a> {
    member: GzDecoder<&'a [u8]>,
    gauge: &'a Gauge,
}

impl<'a> Inflate<'a> {
    pub fn new(zipped: &'a [u8], gauge: &'a Gauge) -> Self {
        Self { member: GzDecoder::new(zipped), gauge }
    }
}

impl Read for Inflate<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                let left = self.gauge.allowance.get().checked_sub(count as u64);
                self.gauge.allowance.set(left.ok_or(io::ErrorKind::FileTooLarge)?);
                self.gauge.total.set(self.gauge.total.get() + count as u64);
                return Ok(count);
            }
            // The tar of macOS pads its output with zeros, which flate2's own loop refuses.
            let rest = *self.member.get_ref();
            if rest.iter().all(|&byte| byte == 0) {
                self.gauge.ended.set(true);
                return Ok(0);
            }
            self.member = GzDecoder::new(rest);
        }
    }
}
