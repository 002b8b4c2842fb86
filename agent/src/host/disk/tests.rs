//! On image files, with the real mkfs.ext4 and blkid.

use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::format::{format, read_marker, write_marker};
use super::is_link_for;
use super::survey::{Contents, survey};
use crate::host::command::Command;

const LABEL: &str = "BURRMILL_FILER";
const SIZE: u64 = 300 << 20;

fn blank() -> NamedTempFile {
    let image = NamedTempFile::new().unwrap();
    image.as_file().set_len(SIZE).unwrap();
    image
}

fn poke(image: &Path, offset: u64, bytes: &[u8]) {
    OpenOptions::new().write(true).open(image).unwrap().write_all_at(bytes, offset).unwrap();
}

async fn mkfs(image: &Path, options: &[&str]) {
    let mkfs = Command::new("mkfs.ext4").args(["-qF", "-Enodiscard"]).args(options).args([image]);
    mkfs.args(["256M"]).stdout(Duration::from_secs(120)).await.unwrap();
}

async fn refusal(image: &Path) -> String {
    let before = fs::metadata(image).unwrap().modified().unwrap();
    let error = survey(image, LABEL).await.unwrap_err();
    assert_eq!(fs::metadata(image).unwrap().modified().unwrap(), before);
    format!("{error:#}")
}

#[tokio::test]
async fn a_blank_disk_is_formatted_once() {
    let image = blank();
    assert_eq!(survey(image.path(), LABEL).await.unwrap(), Contents::Nothing);
    format(image.path(), LABEL).await.unwrap();
    assert_eq!(survey(image.path(), LABEL).await.unwrap(), Contents::Ours);
    assert_eq!(read_marker(&File::open(&image).unwrap(), SIZE).unwrap(), None);
}

#[tokio::test]
async fn a_disk_that_the_first_release_formatted_is_adopted() {
    let packed = include_bytes!("../../../../tests/release/5d4e9c4/data-disk.raw.gz");
    let mut image = NamedTempFile::new().unwrap();
    std::io::copy(&mut flate2::read::GzDecoder::new(&packed[..]), &mut image).unwrap();
    assert_eq!(survey(image.path(), LABEL).await.unwrap(), Contents::Ours);
}

#[tokio::test]
async fn a_disk_that_burrmill_made_is_adopted() {
    let image = blank();
    mkfs(image.path(), &["-b4096", "-I128", "-O^ext_attr,^extra_isize", "-L", LABEL]).await;
    assert_eq!(survey(image.path(), LABEL).await.unwrap(), Contents::Ours);
    poke(image.path(), 1024 + 0x3a, &[3]);
    assert!(survey(image.path(), LABEL).await.is_err());
}

#[tokio::test]
async fn other_contents_are_refused() {
    let image = blank();
    mkfs(image.path(), &["-L", "photos"]).await;
    assert!(refusal(image.path()).await.contains("labelled `photos`"));

    let image = blank();
    poke(image.path(), 446, &[0, 0, 0, 0, 0x83, 0, 0, 0, 0, 8, 0, 0, 0, 8, 0, 0]);
    poke(image.path(), 510, &[0x55, 0xaa]);
    assert!(refusal(image.path()).await.contains("dos partition table"));

    let image = blank();
    poke(image.path(), SIZE - 1, &[1]);
    assert!(refusal(image.path()).await.contains("not blank"));
}

#[tokio::test]
async fn a_file_system_with_its_head_zeroed_is_refused() {
    for block_size in ["-b1024", "-b2048", "-b4096"] {
        let image = blank();
        mkfs(image.path(), &[block_size, "-L", LABEL]).await;
        poke(image.path(), 0, &vec![0; 64 << 20]);
        assert!(refusal(image.path()).await.contains("not blank"), "{block_size}");
    }
}

#[tokio::test]
async fn a_cut_format_is_redone_only_under_its_own_marker() {
    let image = blank();
    write_marker(image.path(), Some(0x11111111_1111_1111_1111_111111111111)).unwrap();
    mkfs(image.path(), &["-L", LABEL, "-U", "11111111-1111-1111-1111-111111111111"]).await;
    assert_eq!(survey(image.path(), LABEL).await.unwrap(), Contents::Nothing);
    poke(image.path(), 0, &[0; 4096]);
    assert_eq!(survey(image.path(), LABEL).await.unwrap(), Contents::Nothing);

    // Someone has made a file system of their own since, and the marker is still there.
    mkfs(image.path(), &["-L", LABEL]).await;
    assert_eq!(survey(image.path(), LABEL).await.unwrap(), Contents::Ours);
    poke(image.path(), 0, &[0; 4096]);
    assert!(refusal(image.path()).await.contains("not blank"));
}

#[test]
fn only_the_whole_disk_of_that_very_name_matches() {
    assert!(is_link_for("scsi-0Google_PersistentDisk_filer", "filer"));
    assert!(!is_link_for("scsi-0Google_PersistentDisk_old_filer", "filer"));
    assert!(!is_link_for("scsi-0Google_PersistentDisk_filer-part1", "filer"));
}
