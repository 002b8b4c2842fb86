//! How long Slurm waits for a node that it has powered up.

use std::time::Duration;

use crate::slurm::Config;
use crate::slurm::config::node::Node;
use crate::slurm::config::partition::Partition;

pub const DEFAULT_RESUME_TIMEOUT: Duration = Duration::from_secs(60);
const KEY: &str = "ResumeTimeout";

impl Config {
    pub fn longest_resume_timeout(&self) -> Duration {
        longest(self.partitions.iter()).unwrap_or_default().max(self.general_resume_timeout())
    }

    fn general_resume_timeout(&self) -> Duration {
        self.value(KEY).and_then(seconds).unwrap_or(DEFAULT_RESUME_TIMEOUT)
    }
}

impl Node<'_> {
    pub fn resume_timeout(&self) -> Duration {
        let own = self.config.partitions.iter().filter(|partition| partition.contains(self));
        longest(own).unwrap_or_else(|| self.config.general_resume_timeout())
    }
}

fn longest<'a>(partitions: impl Iterator<Item = &'a Partition>) -> Option<Duration> {
    partitions.filter_map(|partition| seconds(partition.value(KEY)?)).max()
}

fn seconds(value: &str) -> Option<Duration> {
    value.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()))
}
