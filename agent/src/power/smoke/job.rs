//! The job that tries a node.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::host::command::Command;
use crate::slurmctl::nodes::NodeStatus;
use crate::slurmctl::scontrol::{self, Record};

const LIMIT: Duration = Duration::from_secs(60);
pub const SHARE_FAILED: &str = "71:0";
pub const GPU_FAILED: &str = "72:0";

/// Its words go into the job's comment, since an output file would need the share under test.
const CHECK: &str = r#"check() {
  said=$(timeout -s KILL 90 sh -c "$2" 2>&1) && return
  scontrol update JobId="$SLURM_JOB_ID" Comment="$(printf %s "${said:-no answer}" | tr '\n' ' ' | cut -c-300)"
  exit "$1"
}
"#;
const SHARE: &str = r#"check 71 'f=$(mktemp /mill/.smoke-test.XXXXXX) && rm "$f" && mountpoint /mill'
"#;
const GPU: &str = "check 72 nvidia-smi\n";

pub struct Job(String);

impl Job {
    pub async fn submit(name: &str, node: &NodeStatus, has_share: bool) -> Result<Self> {
        let partitions = node.partitions.as_deref().context("the node is in no partition")?;
        let gpu = gpu_resource(node);
        let script =
            [CHECK, if has_share { SHARE } else { "" }, if gpu.is_some() { GPU } else { "" }]
                .concat();
        let printed = Command::new("sbatch")
            .args(["--parsable", "--job-name=mill-smoke-test", "--no-requeue", "--nodes=1"])
            .args(["--time=4", "--time-min=1", "--chdir=/", "--output=/dev/null"])
            .args([format!("--nodelist={name}"), format!("--partition={partitions}")])
            .args(gpu.map(|resource| format!("--gres={resource}:1")))
            .args(["--wrap", &script])
            .stdout(LIMIT)
            .await?;
        let id = printed.trim().split(';').next().filter(|id| id.parse::<u32>().is_ok());
        Ok(Self(id.context("sbatch printed no job id")?.into()))
    }

    pub async fn record(&self) -> Result<Record> {
        scontrol::show(&["job", &self.0])
            .await?
            .pop()
            .with_context(|| format!("job {} is gone", self.0))
    }

    /// A job that has ended is fine.
    pub async fn cancel(&self) -> Result<()> {
        Command::new("scancel").args(["--quiet", &self.0]).stdout(LIMIT).await.map(drop)
    }
}

/// BurrMill calls its GPUs `cuda`.
fn gpu_resource(node: &NodeStatus) -> Option<&str> {
    let mut names = node.gres.as_deref()?.split(',').filter_map(|entry| entry.split(':').next());
    names.find(|name| ["gpu", "cuda"].contains(name))
}
