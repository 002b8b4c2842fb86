//! The few facts that the agent needs from an ext4 superblock.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

pub const PRIMARY_OFFSET: u64 = 1024;
const MAGIC: u64 = 0xef53;
const STATE_HAS_ERRORS: u64 = 2;
const FEATURE_64BIT: u64 = 0x80;

#[derive(Debug)]
pub struct Superblock {
    pub label: String,
    pub uuid: u128,
    pub size_bytes: u64,
    pub has_errors: bool,
    pub was_ever_mounted: bool,
}

impl Superblock {
    /// `None` if what is at `offset` is no superblock.
    pub fn read(disk: &File, offset: u64) -> io::Result<Option<Self>> {
        let mut raw = [0; 1024];
        disk.read_exact_at(&mut raw, offset)?;
        let number = |at: usize, bytes| {
            raw[at..at + bytes].iter().rev().fold(0, |n, &b| n << 8 | u64::from(b))
        };
        let log_block_kib = number(0x18, 4);
        if number(0x38, 2) != MAGIC || log_block_kib > 6 {
            return Ok(None);
        }
        let high = if number(0x60, 4) & FEATURE_64BIT == 0 { 0 } else { number(0x150, 4) };
        Ok(Some(Self {
            label: mill_core::text::decode_keeping_bom(&raw[0x78..0x88])
                .trim_end_matches('\0')
                .into(),
            uuid: raw[0x68..0x78].iter().fold(0, |uuid, &byte| uuid << 8 | u128::from(byte)),
            size_bytes: (high << 32 | number(0x04, 4)).saturating_mul(1024 << log_block_kib),
            has_errors: number(0x3a, 2) & STATE_HAS_ERRORS != 0,
            was_ever_mounted: number(0x2c, 4) != 0 || number(0x34, 2) != 0,
        }))
    }
}

/// Where a file system that filled the disk would keep its backup superblocks: in block groups
/// that are powers of 3, 5 and 7, for each usual block size.
pub fn backup_offsets(disk_bytes: u64) -> impl Iterator<Item = u64> {
    [1024_u64, 2048, 4096].into_iter().flat_map(move |block| {
        let first_block = if block == 1024 { block } else { 0 };
        [3, 5, 7].into_iter().flat_map(move |base| {
            std::iter::successors(Some(1_u64), move |group| group.checked_mul(base))
                .map_while(move |group| {
                    group.checked_mul(8 * block * block)?.checked_add(first_block)
                })
                .take_while(move |offset| *offset < disk_bytes.saturating_sub(1024))
        })
    })
}
