//! The text around the archive.

use std::borrow::Cow;

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{DecodeError, Engine, alphabet};

use super::inflate::GZIP_MAGIC;
use crate::text::{decode, is_name, one_line};

pub const MAX_REVISION_BYTES: usize = 200;

/// What the bundle's attribute holds.
#[derive(Debug, PartialEq, Eq)]
pub enum Published<'a> {
    Inline(&'a str),
    Object { bucket: &'a str, object: &'a str },
}

impl<'a> Published<'a> {
    pub fn parse(value: &'a str) -> anyhow::Result<Self> {
        let Some(url) = value.trim_start_matches('\u{feff}').trim().strip_prefix("gs://") else {
            return Ok(Self::Inline(value));
        };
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

/// The revision and the gzipped archive in `packed`.
pub fn open(packed: &[u8]) -> Result<(Option<String>, Cow<'_, [u8]>), String> {
    if packed.starts_with(GZIP_MAGIC) {
        return Ok((None, packed.into()));
    }
    let text = decode(packed);
    let lines = || text.trim().split(['\n', '\r']).map(str::trim);
    let revision = lines()
        .next()
        .and_then(|line| line.strip_prefix('#'))
        .map(|comment| one_line(comment, MAX_REVISION_BYTES))
        .filter(|revision| !revision.is_empty());

    let encoded: String =
        lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect();
    if encoded.is_empty() {
        return Err("it is empty; make one with `mill-agent config pack`".into());
    }
    let lenient = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    match GeneralPurpose::new(&alphabet::STANDARD, lenient).decode(&encoded) {
        Ok(archive) => Ok((revision, archive.into())),
        Err(_) if encoded.contains('\0') => Err(
            "it has NUL bytes, so it is binary but not gzip, or UTF-16 with no byte-order mark; \
             publish the output of `mill-agent config pack` as it is, or save it as UTF-8"
                .into(),
        ),
        Err(DecodeError::InvalidByte(at, _)) => Err(format!(
            "it is not base64: it holds `{}`; make one with `mill-agent config pack`",
            encoded[encoded.floor_char_boundary(at)..]
                .chars()
                .next()
                .unwrap_or_default()
                .escape_default()
        )),
        Err(_) => Err("its base64 is truncated".into()),
    }
}
