//! What the flags of a node class mean.

pub mod file;
pub mod instance_options;

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::catalog::series::Series;
use crate::cluster::settings::parse;
use crate::diagnostic::Finding;
use crate::text::spelling::nearest;
use crate::text::{is_name, one_line};
use file::{ClassFile, Flag};
use instance_options::{self as option, Pairs, Provisioning};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeClass {
    pub machine_type: Option<String>,
    /// A type and a count.
    pub accelerator: Option<(String, u32)>,
    pub min_cpu_platform: Option<String>,
    pub threads_per_core: Option<u32>,
    pub visible_core_count: Option<u32>,
    pub max_run_duration: Option<Duration>,
    pub maintenance_policy: Option<&'static str>,
    pub boot_disk_gb: Option<u32>,
    pub boot_disk_type: Option<String>,
    /// A name, `family/NAME` or a path.
    pub image: Option<String>,
    pub image_project: Option<String>,
    /// The interface of each.
    pub local_ssds: Vec<&'static str>,
    pub labels: Pairs,
    pub metadata: Pairs,
    preemptible: Option<bool>,
    model: Option<Provisioning>,
}

/// Takes a flag's value in, or says what would be right.
type Reader = fn(&mut NodeClass, &str) -> Result<(), String>;

const FLAGS: &[(&str, Reader)] = &[
    ("machine-type", |spec, text| set(&mut spec.machine_type, option::name(text))),
    ("accelerator", |spec, text| set(&mut spec.accelerator, accelerator(text))),
    ("min-cpu-platform", |spec, text| set(&mut spec.min_cpu_platform, platform(text))),
    ("threads-per-core", |spec, text| set(&mut spec.threads_per_core, number(text, 1..=2))),
    ("visible-core-count", |spec, text| set(&mut spec.visible_core_count, number(text, 1..=4096))),
    ("preemptible", |spec, text| set(&mut spec.preemptible, switch(text))),
    ("no-preemptible", |spec, text| set(&mut spec.preemptible, switch(text).map(|on| !on))),
    ("provisioning-model", |spec, text| {
        let models = [("SPOT", Provisioning::Spot), ("STANDARD", Provisioning::Standard)];
        set(&mut spec.model, parse::one_of(&models)(text))
    }),
    ("max-run-duration", |spec, text| set(&mut spec.max_run_duration, run_duration(text))),
    ("maintenance-policy", |spec, text| {
        set(&mut spec.maintenance_policy, word(text, ["TERMINATE", "MIGRATE"]))
    }),
    ("boot-disk-size", |spec, text| set(&mut spec.boot_disk_gb, gigabytes(text))),
    ("boot-disk-type", |spec, text| set(&mut spec.boot_disk_type, option::name(text))),
    ("image", |spec, text| set(&mut spec.image, option::reference(text))),
    ("image-family", |spec, text| {
        set(&mut spec.image, option::name(text).map(|name| format!("family/{name}")))
    }),
    ("image-project", |spec, text| set(&mut spec.image_project, option::project(text))),
    ("local-ssd", |spec, text| local_ssds(text).map(|disks| spec.local_ssds.extend(disks))),
    ("labels", |spec, text| option::labels(text).map(|labels| spec.labels.extend(labels))),
    ("metadata", |spec, text| option::metadata(text).map(|pairs| spec.metadata.extend(pairs))),
];

impl NodeClass {
    /// The findings are all errors, and leave out the class's own `problems`.
    pub fn read(class: &ClassFile) -> (Self, Vec<Finding>) {
        let (mut spec, mut errors) = (Self::default(), Vec::new());
        let mut complain = |code, flag: &Flag, advice: &str| {
            let message = format!("--{}: {advice}", one_line(&flag.name, 60));
            errors.push(Finding::error(code, message).at(&class.file, flag.line));
        };
        for flag in &class.flags {
            match FLAGS.iter().find(|(name, _)| *name == flag.name) {
                Some((_, read)) => {
                    read(&mut spec, &flag.value)
                        .unwrap_or_else(|advice| complain("class-value", flag, &advice));
                }
                None => {
                    let known =
                        nearest(&flag.name, FLAGS.iter().map(|flag| flag.0)).unwrap_or_default();
                    complain(
                        "class-flag-unknown",
                        flag,
                        &format!("a class has no such flag; the nearest is --{known}"),
                    );
                }
            }
        }
        let is_legacy = spec.provisioning() == Some(Provisioning::Preemptible);
        for (name, clashes, advice) in [
            (
                "max-run-duration",
                is_legacy,
                "a --preemptible VM can't have one; use --provisioning-model: SPOT",
            ),
            ("image-project", spec.image.is_none(), "it needs --image or --image-family"),
            ("image-family", class.flag("image").is_some(), "give either it or --image"),
            (
                "maintenance-policy",
                spec.maintenance_policy == Some("MIGRATE") && spec.has_gpu(),
                "a VM with a GPU can't migrate",
            ),
        ] {
            if let Some(flag) = class.flag(name).filter(|_| clashes) {
                complain("class-value", flag, advice);
            }
        }
        (spec, errors)
    }

    /// `None` leaves it to the setting.
    pub fn provisioning(&self) -> Option<Provisioning> {
        match (self.model, self.preemptible) {
            (Some(Provisioning::Spot), _) | (_, None) => self.model,
            (_, Some(true)) => Some(Provisioning::Preemptible),
            (_, Some(false)) => Some(Provisioning::Standard),
        }
    }

    /// `None` for a series that is not in the catalog.
    pub fn series(&self) -> Option<&'static Series> {
        Series::of(self.machine_type.as_deref()?)
    }

    pub fn has_gpu(&self) -> bool {
        // Google names every series that comes with GPUs A or G.
        let sounds_so =
            || self.machine_type.as_ref().is_some_and(|name| name.starts_with(['a', 'g']));
        self.accelerator.is_some() || self.series().map_or_else(sounds_so, Series::has_gpus)
    }
}

fn set<T>(field: &mut Option<T>, value: Result<T, String>) -> Result<(), String> {
    value.map(|value| *field = Some(value))
}

fn switch(text: &str) -> Result<bool, String> {
    if text.is_empty() { Ok(true) } else { parse::boolean(text) }
}

fn word(text: &str, words: [&'static str; 2]) -> Result<&'static str, String> {
    parse::one_of(&words.map(|word| (word, word)))(text)
}

fn number(text: &str, range: RangeInclusive<u32>) -> Result<u32, String> {
    let number = text.trim().parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("use a number from {} to {}", range.start(), range.end()))
}

fn platform(text: &str) -> Result<String, String> {
    is_name(text, " -", 64)
        .then(|| text.into())
        .ok_or_else(|| "use a name such as Intel Ice Lake".into())
}

/// The two fields of a value such as `type=T,count=N`. Any other field is an error.
fn counted(text: &str, key: &str, most: u32) -> Result<(Option<String>, u32), String> {
    let mut fields = option::pairs(text)?;
    let (value, count) = (fields.remove(key), fields.remove("count"));
    match fields.keys().next() {
        Some(other) => Err(format!("it takes {key} and count, but no `{}`", one_line(other, 40))),
        None => Ok((value, count.map_or(Ok(1), |count| number(&count, 1..=most))?)),
    }
}

fn accelerator(text: &str) -> Result<(String, u32), String> {
    let (kind, count) = counted(text, "type", 64)?;
    Ok((option::name(&kind.ok_or("write type=NAME,count=NUMBER")?)?, count))
}

fn local_ssds(text: &str) -> Result<Vec<&'static str>, String> {
    let (interface, count) = counted(text, "interface", 32)?;
    let interface = word(interface.as_deref().unwrap_or("NVME"), ["NVME", "SCSI"])?;
    Ok((0..count).map(|_| interface).collect())
}

fn gigabytes(text: &str) -> Result<u32, String> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let factor = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "g" | "gb" | "gib" => Some(1),
        "t" | "tb" | "tib" => Some(1024),
        _ => None,
    };
    let size = digits
        .parse::<u32>()
        .ok()
        .zip(factor)
        .and_then(|(number, factor)| number.checked_mul(factor));
    size.filter(|size| (1..=65_536).contains(size))
        .ok_or_else(|| "use a size such as 50GB, up to 64TB".into())
}

fn run_duration(text: &str) -> Result<Duration, String> {
    let duration = text.parse().map(Duration::from_secs).or_else(|_| parse::duration(text)).ok();
    let allowed = Duration::from_secs(30)..=Duration::from_secs(120 * 86_400);
    duration
        .filter(|duration| allowed.contains(duration))
        .ok_or_else(|| "use a time from 30s to 120d, such as 1d12h".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (NodeClass, Vec<Finding>) {
        NodeClass::read(&ClassFile::parse("a.gclass", text))
    }

    #[test]
    fn every_mistake_is_an_error_on_its_line() {
        for (text, advice) in [
            ("--machine-typ: n2-standard-4", "the nearest is --machine-type"),
            ("--machine-type:", "use a name"),
            ("--accelerator: count=2", "type=NAME"),
            ("--accelerator: type=nvidia-l4,cuont=2", "no `cuont`"),
            ("--threads-per-core: 4", "from 1 to 2"),
            ("--boot-disk-size: 500MB", "such as 50GB"),
            ("--boot-disk-size: 4294967295TB", "such as 50GB"),
            ("--max-run-duration: 10s", "from 30s"),
            ("--max-run-duration: 1h\n--preemptible:", "SPOT"),
            ("--image-project: other", "needs --image"),
            ("--labels: cluster=other", "only the agent"),
            ("--labels: cluster_role=login", "only the agent"),
            ("--labels: Team=x", "lower-case"),
            ("--metadata: cluster=other", "only the agent"),
            ("--metadata: a=1,2", "KEY=VALUE"),
        ] {
            let errors = read(text).1;
            assert!(errors.len() == 1 && errors[0].message.contains(advice), "{text}: {errors:?}");
            assert_eq!(errors[0].line, Some(1), "{text}");
        }
    }

    #[test]
    fn provisioning_follows_gcloud() {
        for (text, expected) in [
            ("", None),
            ("--preemptible:", Some(Provisioning::Preemptible)),
            ("--preemptible: false", Some(Provisioning::Standard)),
            ("--no-preemptible:", Some(Provisioning::Standard)),
            ("--preemptible:\n--provisioning-model: spot", Some(Provisioning::Spot)),
        ] {
            assert_eq!(read(text).0.provisioning(), expected, "{text}");
        }
    }
}
