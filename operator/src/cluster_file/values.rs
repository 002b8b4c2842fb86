//! The kinds of value that the file's own keys hold. An error says what would be right.

use mill_core::cluster::node_class::instance_options as option;
use mill_core::text::is_name;

use super::{Every, Image};
use crate::yaml;

/// A service account's id has 30 characters at most, and the longest is `NAME-compute`.
const MAX_NAME: usize = 30 - "-compute".len();
/// The most names that Slurm takes in one host list.
pub const MAX_NODES: u32 = 65_536;

pub fn cluster_name(text: &str) -> Result<String, String> {
    option::name(text).ok().filter(|name| name.len() <= MAX_NAME).ok_or_else(|| {
        format!(
            "Google takes up to {MAX_NAME} lower-case letters, digits and hyphens here, starting with \
             a letter{}",
            example(text, MAX_NAME)
        )
    })
}

/// A class is part of its VMs' names.
pub fn class_name(text: &str) -> Result<String, String> {
    option::name(&format!("a{text}")).ok().filter(|_| is_name(text, "-", 63)).map(|_| text.into()).ok_or_else(|| {
        format!(
            "a class is part of a VM's name, where Google takes only lower-case letters, digits and \
             hyphens{}",
            example(text, 30)
        )
    })
}

/// The nearest name to `text` that Google would take.
fn example(text: &str, most: usize) -> String {
    let lower = text.to_lowercase();
    let words: Vec<_> =
        lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name: String = words
        .join("-")
        .trim_start_matches(|c: char| !c.is_ascii_alphabetic())
        .chars()
        .take(most)
        .collect();
    match name.trim_end_matches('-') {
        "" => String::new(),
        name => format!("; use `{name}`"),
    }
}

pub fn project(text: &str) -> Result<String, String> {
    let (domain, id) = text.rsplit_once(':').unwrap_or(("a", text));
    let is_valid =
        is_name(domain, ".-", 63) && option::name(id).is_ok() && (6..=30).contains(&id.len());
    is_valid.then(|| text.into()).ok_or_else(|| {
        "use the project's id, not its name or number: 6 to 30 lower-case letters, digits and hyphens; \
         `gcloud projects list` shows it"
            .into()
    })
}

pub fn count(text: &str) -> Result<u32, String> {
    let count = text.parse().ok().filter(|count| (1..=MAX_NODES).contains(count));
    count.ok_or_else(|| format!("use a whole number from 1 to {MAX_NODES}"))
}

pub fn image(text: &str) -> Result<Image, String> {
    let advice = "use NAME, family/NAME or projects/PROJECT/global/images/[family/]NAME";
    let path = option::reference(text).map_err(|_| advice)?;
    let parts: Vec<_> = path.split('/').collect();
    let (project, rest) = match parts.as_slice() {
        ["projects", project, "global", "images", rest @ ..] => (Some(project.to_string()), rest),
        ["global", "images", rest @ ..] | rest => (None, rest),
    };
    match rest {
        [name] | ["family", name] => {
            Ok(Image { project, name: option::name(name)?, is_family: rest.len() == 2 })
        }
        _ => Err(advice.into()),
    }
}

/// Tools that rewrite YAML turn `off` into `false`.
pub fn unless_off<T>(
    text: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    match yaml::boolean(text) {
        Ok(false) => Ok(None),
        Ok(true) => Err("it is on unless it is `off`; remove the key for the default".into()),
        Err(_) => parse(text).map(Some),
    }
}

pub fn every(text: &str) -> Result<Every, String> {
    match text.to_ascii_lowercase().as_str() {
        "hourly" => Ok(Every::Hourly),
        "daily" => Ok(Every::Daily),
        "weekly" => Ok(Every::Weekly),
        _ => Err("use hourly, daily, weekly or off".into()),
    }
}

pub fn days(text: &str) -> Result<u32, String> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let factor = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "d" | "day" | "days" => Some(1),
        "w" | "week" | "weeks" => Some(7),
        _ => None,
    };
    let days = digits
        .parse::<u32>()
        .ok()
        .zip(factor)
        .and_then(|(number, factor)| number.checked_mul(factor));
    days.filter(|days| (1..=3650).contains(days))
        .ok_or_else(|| "use days or weeks, such as 14d or 4w, up to 3650d".into())
}
