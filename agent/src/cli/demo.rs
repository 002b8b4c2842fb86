use std::process::ExitCode;

use anyhow::Result;

use super::output::Output;
use super::shared::block_on;
use super::view::{self, section};
use crate::demo::{self, Demo};

pub fn run(output: Output) -> Result<ExitCode> {
    let demo = block_on(demo::run())??;
    output.report(&demo, || text(&demo))?;
    Ok(ExitCode::SUCCESS)
}

fn text(Demo { folder, files, report }: &Demo) -> String {
    let (folder, node) = (folder.display(), report.vm.as_deref().unwrap_or_default());
    let files = files.iter().map(|file| format!("  {}\n", file.display())).collect();
    let measured = report.hardware.as_ref().map(view::hardware).unwrap_or_default();
    let comparison = [
        ["slurm.conf".into(), demo::node_line().into()],
        ["this machine".into(), measured],
        ["verdict".into(), report.verdict.as_ref().map(|v| v.headline()).unwrap_or_default()],
    ];
    // As it was typed, so that the commands work where the binary isn't installed.
    let agent = std::env::args_os().next().unwrap_or_default();
    let agent = agent.to_string_lossy();
    let next = format!(
        "  {agent} status --root {folder}/root
  {agent} probe
  {agent} check --slurm-conf {folder}/config/slurm.conf --node {node}
    (first paste the fix into that file, or raise its RealMemory, and see the verdict change)
  {agent} config pack {folder}/config
"
    );
    [
        format!("Booted this machine as a node of a sample cluster, in {folder}\n"),
        view::title(report),
        section("Steps", view::steps(report)),
        section(&format!("Files written under {folder}/root"), files),
        section(
            "Hardware against the config",
            view::table("  ", comparison) + &view::findings(report),
        ),
        "\nNo cloud was contacted or signalled, and nothing outside that folder was changed.\n"
            .into(),
        section("Try next", next),
    ]
    .concat()
}
