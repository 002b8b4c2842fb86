//! The text around the archive.

use std::borrow::Cow;

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{DecodeError, Engine, alphabet};

use super::inflate::GZIP_MAGIC;
use crate::text::{is_name, one_line};

pub const MAX_REVISION_BYTES: usize = 200;

/// What the bundle's attribute holds.
#[derive(Debug, PartialEq, Eq)]
pub enum Published<'a> {
    Inline(&'a str),
    Object { bucket: &'a str, object: &'a str },
}

impl<'a> Published<'a> {
    pub fn parse(value: &'a str) -> anyhow::Result<Self> {
        let Some(url) = value.trim().strip_prefix("gs://") else { return Ok(Self::Inline(value)) };
        match url.split_once('/') {
            Some((bucket, object))
                if is_name(bucket, "._-", 222)
                    && !matches!(object, "" | "." | "..")
                    && !object.contains(char::is_control) =>
            {
                Ok(Self::Object { bucket, object })
            }
            _ => {
                Err(super::refused(format!("`{}` is not gs://BUCKET/OBJECT", one_line(value, 200))))
            }
        }
    }
}

/// Gives the revision and the gzipped archive.
pub fn open(packed: &[u8]) -> Result<(Option<String>, Cow<'_, [u8]>), String> {
    if packed.starts_with(GZIP_MAGIC) {
        return Ok((None, packed.into()));
    }
    let text = packed.strip_prefix("\u{feff}".as_bytes()).unwrap_or(packed).trim_ascii();
    let lines = || text.split(|&byte| byte == b'\n' || byte == b'\r');
    let revision = lines()
        .next()
        .and_then(|line| line.strip_prefix(b"#"))
        .map(|comment| one_line(&String::from_utf8_lossy(comment), MAX_REVISION_BYTES))
        .filter(|revision| !revision.is_empty());

    let mut encoded = Vec::with_capacity(text.len());
    for line in lines().filter(|line| !line.starts_with(b"#")) {
        encoded.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace()));
    }
    if encoded.is_empty() {
        return Err("it is empty; make one with `mill-agent config pack`".into());
    }
    let lenient = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    match GeneralPurpose::new(&alphabet::STANDARD, lenient).decode(&encoded) {
        Ok(archive) => Ok((revision, archive.into())),
        Err(DecodeError::InvalidByte(_, byte)) => Err(format!(
            "it is not base64: it holds `{}`; make one with `mill-agent config pack`",
            byte.escape_ascii()
        )),
        Err(_) => Err("its base64 is truncated".into()),
    }
}
