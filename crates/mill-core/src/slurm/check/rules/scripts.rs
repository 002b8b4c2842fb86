//! The programs that the config names, and what happens if one can't be run.

use std::path::Path;

use super::survey::{Effect, Survey};
use crate::diagnostic::Code;
use crate::slurm::folder::{Place, glob, is_pattern};
use crate::slurm::syntax::Entry;
use crate::slurm::{Config, FileKind, Need};

const POWER_SAVING_OFF: Effect = Effect::OnController(
    "power saving is off: no cloud node ever starts, and jobs stay CONFIGURING",
);

/// Slurm starts and runs jobs without these.
const OPTIONAL: &[&str] = &[
    "HealthCheckProgram",
    "MailProg",
    "RebootProgram",
    "ResumeFailProgram",
    "ResvEpilog",
    "ResvProlog",
    "SlurmctldPrimaryOffProg",
    "SlurmctldPrimaryOnProg",
    "SrunEpilog",
    "SrunProlog",
    "TaskEpilog",
    "UnkillableStepProgram",
];

/// One use of a program.
struct Script<'a> {
    entry: &'a Entry,
    path: &'a str,
    /// Of a file that is missing or has no run bit, which Slurm may notice as it starts.
    if_inaccessible: Effect,
    /// Of a file that passes that test, and that the kernel won't run.
    if_run_fails: Effect,
}

impl<'a> Script<'a> {
    fn new(entry: &'a Entry, if_inaccessible: Effect, if_run_fails: Effect) -> Self {
        Self { entry, path: entry.value(), if_inaccessible, if_run_fails }
    }
}

pub fn check(survey: &mut Survey) {
    let config = survey.config;
    for script in [job_scripts(config), power_scripts(config)].into_iter().flatten() {
        if !survey.is_full() {
            check_one(survey, &script);
        }
    }
    if config.loads("JobCompType", "script") {
        completion_script(survey);
    }
    for entry in OPTIONAL.iter().filter_map(|key| config.entry(key)) {
        optional_script(survey, entry);
    }
}

fn optional_script(survey: &mut Survey, entry: &Entry) {
    let program = entry.value().split(' ').next().filter(|path| path.starts_with('/'));
    let Some(Place::Inside(path)) = program.map(Place::of) else { return };
    let skipped = inaccessible(survey, &path);
    let Some(cause) = skipped.or_else(|| unrunnable(survey, &path)) else { return };
    let fault = format!("the {} {} {cause}", entry.key, path.display());
    let aborts = entry.key == "SrunProlog";
    survey.diagnostics.push(match aborts && skipped.is_none() {
        true => entry.warning(Code::ScriptUnusable, format!("{fault}, so every srun fails")),
        false => entry.note(Code::ScriptUnusable, format!("{fault}, so it never runs")),
    });
}

fn job_scripts(config: &Config) -> Vec<Script<'_>> {
    let version = config.version();
    let at_start = match version.exits_on_controller_script() {
        true => Effect::ControllerExits,
        false => Effect::OnController("slurmctld ignores it"),
    };
    let held = Effect::OnNodes("a node drains at its first job, and the job is held");
    let drains = Effect::OnNodes("a node drains after its first job");
    let effects = [
        ("Prolog", held, held),
        ("Epilog", drains, drains),
        ("PrologSlurmctld", at_start, Effect::OnController("every job is requeued or cancelled")),
        ("EpilogSlurmctld", at_start, Effect::OnController("it fails after every job")),
    ];
    let mut scripts = Vec::new();
    if config.value("PrEpPlugins").is_none() || config.loads("PrEpPlugins", "script") {
        for (key, if_inaccessible, if_run_fails) in effects {
            let latest_first = config.settings.iter().rev().filter(|entry| entry.key == key);
            let used = latest_first.take(if version.repeats_prologs() { usize::MAX } else { 1 });
            scripts.extend(used.map(|entry| Script::new(entry, if_inaccessible, if_run_fails)));
        }
    }
    let fails = Effect::OnNodes("every job fails as it starts");
    scripts.extend(config.entry("TaskProlog").map(|entry| Script::new(entry, fails, fails)));
    scripts
}

fn power_scripts(config: &Config) -> Vec<Script<'_>> {
    let is_action = |name: &str| config.power_actions.iter().any(|a| a.head.value() == name);
    let actions = config.power_actions.iter().filter_map(|action| {
        let is_local = action.value("Location")?.eq_ignore_ascii_case("slurmctld");
        let exits = if is_local { Effect::ControllerExits } else { Effect::SlurmdExits };
        Some(Script::new(action.entry("Program")?, exits, Effect::OnController("the action fails")))
    });
    let has_cloud_nodes = config.node_lines.iter().any(|line| line.is_cloud());
    let programs = [
        ("ResumeProgram", "no cloud node ever starts"),
        ("SuspendProgram", "idle nodes keep running"),
    ];
    let programs = programs.into_iter().filter(|_| has_cloud_nodes).filter_map(|(key, effect)| {
        let entry = config.entry(key).filter(|entry| !is_action(entry.value()))?;
        Some(Script::new(entry, POWER_SAVING_OFF, Effect::OnController(effect)))
    });
    let mut scripts: Vec<_> = actions.chain(programs).collect();
    if config.version().has_power_actions() {
        // The rest are arguments.
        for script in &mut scripts {
            script.path = script.path.split(' ').next().unwrap_or_default();
        }
    }
    scripts
}

fn completion_script(survey: &mut Survey) {
    let config = survey.config;
    let unrecorded = Effect::OnController("no job is recorded");
    let exits = config.version().exits_on_optional_plugin();
    let at_start = if exits { Effect::ControllerExits } else { unrecorded };
    match (config.entry("JobCompLoc"), config.entry("JobCompType")) {
        (Some(entry), _) => check_one(survey, &Script::new(entry, at_start, unrecorded)),
        (None, Some(entry)) => {
            let message = "jobcomp/script has no JobCompLoc to name its script";
            survey.report(entry.error(Code::MissingKey, message), at_start);
        }
        (None, None) => {}
    }
}

fn check_one(survey: &mut Survey, script: &Script) {
    let &Script { entry, path, if_inaccessible, if_run_fails } = script;
    let report = |survey: &mut Survey, cause: String, effect| {
        let code =
            if effect == POWER_SAVING_OFF { Code::PowerSavingOff } else { Code::ScriptUnusable };
        survey.report(entry.error(code, format!("the {} {cause}", entry.key)), effect);
    };
    let on_node = ["Prolog", "Epilog", "TaskProlog"].contains(&entry.key);
    let may_be_relative = on_node && survey.config.version().allows_relative_scripts();
    if path.is_empty() || !(path.starts_with('/') || may_be_relative) {
        // A placeholder has a finding of its own.
        if !path.starts_with('$') || if_inaccessible != POWER_SAVING_OFF {
            report(survey, format!("`{path}` is not an absolute path"), if_inaccessible);
        }
        return;
    }
    let takes_patterns = ["Prolog", "Epilog"].contains(&entry.key) && is_pattern(path);
    let paths = match Place::of(path) {
        Place::Outside(path) => {
            let folder = Path::new(&path).parent().filter(|_| takes_patterns);
            let folder = folder.map(|folder| Need::Folder(folder.display().to_string()));
            let need = folder.unwrap_or(Need::Program(path));
            return survey.require(need, entry.location(), if_inaccessible);
        }
        Place::Inside(pattern) if takes_patterns => match glob(survey.files, &pattern) {
            Some(paths) if paths.is_empty() => {
                return report(survey, format!("{path} matches no file"), if_inaccessible);
            }
            paths => paths.unwrap_or_default(),
        },
        Place::Inside(path) => vec![path],
    };
    for path in paths {
        let cause = inaccessible(survey, &path).map(|cause| (cause, if_inaccessible));
        if let Some((cause, effect)) =
            cause.or_else(|| Some((unrunnable(survey, &path)?, if_run_fails)))
        {
            report(survey, format!("{} {cause}", path.display()), effect);
        }
    }
}

fn inaccessible(survey: &Survey, path: &Path) -> Option<&'static str> {
    if survey.lacks(path) {
        return Some("is not among the config's files");
    }
    (survey.files.kind(path).ok()? == FileKind::Plain).then_some("is not executable (chmod +x it)")
}

/// Slurm runs scripts without a shell.
fn unrunnable(survey: &Survey, path: &Path) -> Option<&'static str> {
    if path == Path::new("") || survey.files.kind(path).ok()? == FileKind::Folder {
        return Some("is a folder");
    }
    let text = survey.files.read(path).ok()?;
    match text.split('\n').next()? {
        first if first.starts_with("\x7fELF") => None,
        first if first.starts_with('\u{feff}') => Some("starts with a byte-order mark (BOM)"),
        first if !first.starts_with("#!") => Some("doesn't start with a #! line"),
        first if first.ends_with('\r') => Some("has CRLF line ends"),
        _ => None,
    }
}
