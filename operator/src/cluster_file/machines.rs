//! The filer, the login node and the controller, and the disks that each must take.

use mill_core::catalog::disk::{self, PD_SSD};
use mill_core::catalog::machine_type::{self, MachineType};
use mill_core::catalog::series::{Architecture, Series};
use mill_core::cluster::node_class::{flags, instance_options as option};
use mill_core::diagnostic::{Code, Finding, Severity};
use mill_core::text::spelling::near;

use super::classes::refuse_software_disk;
use super::reader::Section;
use super::{Data, Sizes, Snapshots, values};
use crate::render::Located;
use crate::yaml::Source;

const MIN_DATA_GB: u32 = 10;
/// What a shared-core machine may attach in all, less its boot disk.
const SHARED_CORE_GB: u32 = 3 * 1024 - 10;

pub struct Machines {
    pub data: Data,
    pub filer: Sizes,
    pub login: Sizes,
    pub control: String,
}

/// A machine type, and whether the file names it.
struct Choice {
    name: Located<String>,
    is_typed: bool,
}

pub fn read(
    source: &mut Source,
    top: &Section,
    has_software: bool,
    has_standard_image: bool,
) -> Option<Machines> {
    let [data, filer, login, control] =
        ["data", "filer", "login", "control"].map(|path| top.section(source, path));
    let mut choose = |section, key| choice(source, section, key, has_standard_image);
    let filers = [choose(&filer, "high"), choose(&filer, "low")];
    let logins = [choose(&login, "high"), choose(&login, "low")];
    let controller = choose(&control, "machine-type");

    let data = data_disk(source, &data, &filers);
    for Choice { name, .. } in logins.iter().chain([&controller]).flatten() {
        if has_software && !disk::may_attach(&name.value, PD_SSD) {
            refuse_software_disk(
                source,
                name.span,
                &name.value,
                "use a series such as e2, n2 or c3",
            );
        }
    }
    let (filer, login) = (sizes(source, filers), sizes(source, logins));
    Some(Machines { data: data?, filer: filer?, login: login?, control: controller?.name.value })
}

fn choice(
    source: &mut Source,
    section: &Section,
    key: &str,
    has_standard_image: bool,
) -> Option<Choice> {
    let name = section.value(source, key, option::name)?;
    if let Some(fix) = machine_type::mistake_in(&name.value) {
        // Google may have added a size since the catalog was made, and `plan` asks it.
        let may_be_new = MachineType::from_name(&name.value).is_some();
        let severity = if may_be_new { Severity::Warning } else { Severity::Error };
        let message = format!("Compute Engine lists no machine type {}: {fix}", name.value);
        source.mark(name.span, Finding::new(severity, Code::ClassMachineType, message));
    }
    if has_standard_image
        && Series::of(&name.value).is_some_and(|series| series.architecture == Architecture::Arm)
    {
        let message = format!(
            "{} is an Arm machine, and can't boot the x86 image; use a series such as e2 or n2",
            name.value
        );
        source.error(name.span, Code::ClassArchitecture, message);
    }
    Some(Choice { name, is_typed: section.node(key).is_some() })
}

/// A machine keeps its boot disk when its type changes.
fn sizes(source: &mut Source, [high, low]: [Option<Choice>; 2]) -> Option<Sizes> {
    let (high, low) = (high?, low?);
    let (one, other) = (&high.name.value, &low.name.value);
    let fits_both = |kind: &&str| {
        disk::can_boot(kind) && disk::may_attach(one, kind) && disk::may_attach(other, kind)
    };
    if !disk::TYPES.iter().any(fits_both) {
        let message = format!(
            "{one} and {other} share no type of boot disk, so the machine can't change between them; \
             give `high` and `low` from one series"
        );
        source.error(
            if low.is_typed { low.name.span } else { high.name.span },
            Code::DiskRefused,
            message,
        );
    }
    Some(Sizes { high: high.name.value, low: low.name.value })
}

fn data_disk(source: &mut Source, section: &Section, filers: &[Option<Choice>]) -> Option<Data> {
    let size = section.value(source, "size", |text| match flags::gigabytes(text)? {
        ..MIN_DATA_GB => Err(format!("the smallest disk has {MIN_DATA_GB}GB")),
        size => Ok(size),
    });
    let kind = section.value(source, "type", disk_type);
    let every = section.value(source, "snapshots", |text| values::unless_off(text, values::every));
    let keep = section.value(source, "keep", values::days);
    let from_snapshot = section.value(source, "from-snapshot", option::name).map(|name| name.value);
    if let (Some(Located { value: None, .. }), Some(keep)) = (&every, section.node("keep")) {
        source.error(
            keep.span,
            Code::ConflictingSettings,
            "`keep` does nothing while `snapshots` is off; remove it",
        );
    }

    let (size, kind) = (size?, kind?);
    for filer in filers.iter().flatten() {
        let Located { value: name, span } = &filer.name;
        if !disk::may_attach(name, &kind.value) {
            let fitting = disk::types_for(name).unwrap_or_default().join(", ");
            let message = format!(
                "the filer's {name} can't attach the data disk, which is a {}; give `filer` other machine \
                 types, or `data` one of the types {fitting}",
                kind.value
            );
            source.error(
                if filer.is_typed { *span } else { kind.span },
                Code::DiskRefused,
                message,
            );
        } else if machine_type::is_shared_core(name) && size.value > SHARED_CORE_GB {
            let message = format!(
                "the filer's {name} shares a core, and Google has limited such machines to 3 TB of disk; \
                 give `filer` a type such as e2-standard-2 in its place"
            );
            source.mark(
                if filer.is_typed { *span } else { size.span },
                Finding::warning(Code::DiskRefused, message),
            );
        }
    }
    let keep_days = keep?.value;
    Some(Data {
        size_gb: size.value.into(),
        disk_type: kind.value,
        snapshots: every?.value.map(|every| Snapshots { every, keep_days }),
        from_snapshot,
    })
}

/// Google adds types, but all that hold a file system start in one of two ways.
fn disk_type(text: &str) -> Result<String, String> {
    match near(text, disk::TYPES) {
        Some(known) if known == text => Ok(text.into()),
        Some(known) => Err(format!("did you mean {known}?")),
        None if text.starts_with("pd-") || text.starts_with("hyperdisk-") => option::name(text),
        None => {
            Err("use a type such as pd-standard, pd-balanced, pd-ssd or hyperdisk-balanced".into())
        }
    }
}
