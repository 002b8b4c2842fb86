//! Says why Slurm can't read a piece of a line.

use super::keys::{self, Key, Kind, LONG_GONE, Table};
use super::line::{Line, is_space};
use super::number;
use super::pair::pair_at;
use crate::diagnostic::{Code, Diagnostic, Finding, Severity};
use crate::slurm::Version;
use crate::text::one_line;
use crate::text::spelling::nearest;

/// The user's text, short enough for a message.
fn quoted(text: &str) -> String {
    format!("`{}`", one_line(text, 60))
}

/// About a key that `table` lacks in `version`. `outer` is the table of the file's top level.
pub fn unknown_key(
    typed: &str,
    table: &'static Table,
    outer: &'static Table,
    version: Version,
) -> Finding {
    let in_other_version = keys::find(table, typed);
    let is_gone = LONG_GONE.split(' ').any(|name| name.eq_ignore_ascii_case(typed))
        || in_other_version.is_some_and(|key| key.releases.ended_by(version));
    let record_with_it = outer.iter().find(|key| match key.kind {
        Kind::Record(inner) => keys::find(inner, typed).is_some(),
        _ => false,
    });
    let names = table.iter().filter(|key| key.releases.contains(version)).map(|key| key.name);
    let (key, nearest) = (quoted(typed), nearest(typed, names).unwrap_or_default());

    let message = if is_gone {
        format!("Slurm {version} no longer has {key}, and refuses a file that sets it; remove it")
    } else if !version.is_known() {
        format!(
            "{key} is in no Slurm that mill-agent knows; if Slurm {version} lacks it too, it \
                 refuses the file. The nearest key is {nearest}"
        )
    } else if in_other_version.is_some() {
        format!("{key} came after Slurm {version}, which refuses the file; remove it")
    } else if keys::find(outer, typed).is_some() {
        format!("{key} needs a line of its own")
    } else if let Some(record) = record_with_it.filter(|_| std::ptr::eq(table, outer)) {
        format!(
            "{key} belongs after {}= on the same line; to continue a line, end it with \\",
            record.name
        )
    } else {
        format!("Slurm {version} has no key {key}; the nearest is {nearest}")
    };
    let severity = if version.is_known() { Severity::Error } else { Severity::Warning };
    Finding::new(severity, if is_gone { Code::OptionDropped } else { Code::UnknownKey }, message)
}

/// `None` if `value` suits `key`.
pub fn bad_value(key: &Key, value: &str) -> Option<Finding> {
    let unless = |fine: bool, wanted: &str| (!fine).then(|| wanted.to_owned());
    let wanted = match key.kind {
        Kind::Text | Kind::Record(_) => None,
        Kind::Boolean => unless(number::boolean(value).is_some(), "yes or no"),
        Kind::Float => unless(
            value.parse::<f32>().is_ok() || value.is_empty() || number::is_unlimited(value),
            "a plain number, such as 97.5",
        ),
        Kind::Time => unless(
            number::time_limit(value).is_some(),
            "minutes, hours:minutes:seconds, days-hours or INFINITE",
        ),
        Kind::U16 => wanted_number(key, value, u16::MAX.into()),
        Kind::U32 => wanted_number(key, value, u32::MAX.into()),
        Kind::U64 => wanted_number(key, value, u64::MAX),
    }?;
    let pair = quoted(&format!("{}={value}", key.name));
    let cause = odd_character(value).map(|cause| format!(" ({cause})")).unwrap_or_default();
    Some(Finding::error(
        Code::BadValue,
        format!("Slurm can't read {pair}{cause}: it takes {wanted}"),
    ))
}

/// A value that has taken in the next pair of its line, which Slurm then never sees.
pub fn swallowed_key(value: &str, table: &'static Table) -> Option<Finding> {
    let (before, _) = value.split_once('=')?;
    let key = keys::find(table, before.rsplit(char::is_whitespace).next()?)?.name;
    let cause = odd_character(value).unwrap_or("look for a stray quote, or a missing value".into());
    let message =
        format!("Slurm takes {key}= here for part of a value, and not for a key: {cause}");
    Some(Finding::warning(Code::SwallowedKey, message))
}

/// Slurm takes a CR for a space, so a comment at the top hides all of such a file.
pub fn bare_carriage_returns(text: &str) -> Option<Finding> {
    let message = "Slurm reads this whole file as one line: end its lines with LF, not CR alone";
    let text = text.trim_end();
    (text.contains('\r') && !text.contains('\n'))
        .then(|| Finding::warning(Code::SwallowedKey, message))
}

fn wanted_number(key: &Key, value: &str, max: u64) -> Option<String> {
    if number::unsigned(value, max).is_some() {
        return None;
    }
    let all_digits = value.bytes().all(|byte| byte.is_ascii_digit());
    Some(if all_digits && value.starts_with('0') {
        "a number with no leading 0, which means octal".into()
    } else if all_digits {
        format!("at most {max}")
    } else if key.name.contains("Mem") || key.name == "TmpDisk" {
        let example = in_mib(value).map(|mib| format!(", here {mib}")).unwrap_or_default();
        format!("a whole number of MiB with no unit{example}")
    } else {
        "a whole number, 0 or more".into()
    })
}

fn in_mib(value: &str) -> Option<u64> {
    let (amount, unit) = value.split_at(value.find(|c: char| c.is_ascii_alphabetic())?);
    let factor = match unit.to_ascii_lowercase().as_str() {
        "m" | "mb" | "mib" => 1.0,
        "g" | "gb" | "gib" => 1024.0,
        "t" | "tb" | "tib" => 1024.0 * 1024.0,
        _ => return None,
    };
    Some((amount.parse::<f64>().ok()? * factor) as u64)
}

/// Names a character that looks harmless in an editor.
fn odd_character(text: &str) -> Option<String> {
    let odd = text.chars().find(|&c| !c.is_ascii() || (c.is_control() && !is_space(c)))?;
    Some(match odd {
        '\u{feff}' => "it has a byte-order mark (BOM); save the file as UTF-8 without one".into(),
        '\u{fffd}' => "it has bytes that aren't UTF-8".into(),
        '\u{a0}' => "it has a no-break space, U+00A0".into(),
        _ => format!("it has the character U+{:04X}", u32::from(odd)),
    })
}

/// About the rest of `line`, from `from` on, which Slurm doesn't take as a pair.
pub fn stray_text(line: &Line, from: usize) -> Diagnostic {
    let rest = line.text[from..].trim_start_matches(is_space);
    let start = line.text.len() - rest.len();
    if rest.starts_with('\u{feff}') {
        let message = "Slurm can't read the byte-order mark (BOM) that starts this line; save the \
                       file as UTF-8 without one";
        let bom = start..start + '\u{feff}'.len_utf8();
        return line.mark(bom, Finding::error(Code::ByteOrderMark, message));
    }
    let word = rest.split(is_space).next().unwrap_or(rest);
    let cause = if line.as_written().contains('\0') {
        "it has NUL bytes, as UTF-16 does; save the file as UTF-8".into()
    } else if line.text[..start].contains('\r') {
        "lines must end with LF or CRLF, not CR alone".into()
    } else if pair_at(rest, 0).is_some() {
        "this setting needs a line of its own".into()
    } else if let Some(cause) = odd_character(rest) {
        cause
    } else if word.to_ascii_lowercase().starts_with("include") {
        "Include must start in the first column, followed by a space and one path".into()
    } else if rest.trim_end_matches(is_space).ends_with('=') {
        "the value is missing; an empty one is written \"\"".into()
    } else if from > 0 {
        "it is not Key=value; a value with spaces needs double quotes, and a comment needs #".into()
    } else {
        "it is not Key=value; a comment needs #".into()
    };
    let text = if line.is_secret() { "the rest of this line".into() } else { quoted(rest) };
    let message = format!("Slurm can't read {text}: {cause}");
    line.mark(start..line.text.len(), Finding::error(Code::Syntax, message))
}
