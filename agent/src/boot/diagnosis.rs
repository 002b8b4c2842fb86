//! Names the cause when the controller can't be asked about a node.

use std::time::Duration;

use jiff::Timestamp;
use mill_core::slurm::{Config, Daemon};

use super::context::Boot;
use crate::host::network;

/// Well inside munge's five minutes, and far beyond what NTP leaves.
const SUSPECT_SKEW_SECONDS: i64 = 60;

/// `complaint` is what scontrol said.
pub async fn cause(boot: &Boot<'_>, config: &Config, complaint: &str) -> String {
    let Daemon { address: host, port, .. } =
        config.controllers().into_iter().next().unwrap_or_default();
    if let Err(cause) = network::connect(&host, port, "the controller, slurmctld,").await {
        return cause;
    }
    let clock = async { boot.cloud?.metadata.clock(Duration::from_secs(2)).await };
    let skew = clock.await.map_or(0, |right| Timestamp::now().duration_since(right).as_secs());
    explain(complaint, &host, skew)
}

/// For a controller that takes connections. `skew` is how many seconds this clock is ahead.
fn explain(complaint: &str, host: &str, skew: i64) -> String {
    let lowercase = complaint.to_lowercase();
    let says = |marks: &[&str]| marks.iter().any(|mark| lowercase.contains(mark));
    let is_refused = says(&["auth", "credential", "munge decode", "zero bytes"]);
    if says(&["not found", "invalid node name"]) {
        format!(
            "this node is not in the config that the controller runs; run `systemctl restart slurmctld` on {host}"
        )
    } else if says(&["munge.socket"]) {
        "munged is not running here; see `journalctl -u munge`".into()
    } else if is_refused && skew.abs() > SUSPECT_SKEW_SECONDS {
        let side = if skew > 0 { "ahead" } else { "behind" };
        format!(
            "clock skew: this clock is over {} min {side}, so the controller refuses this node; see `timedatectl`",
            skew.abs() / 60
        )
    } else if says(&["rewound", "expired"]) {
        format!("clock skew between this node and {host}; compare `timedatectl` on both")
    } else if is_refused {
        format!(
            "wrong key: {host} refuses this node's credentials; both need the same version of `munge-secret`"
        )
    } else {
        format!("the controller on {host} doesn't answer: {complaint}")
    }
}

#[cfg(test)]
mod tests {
    use super::explain;

    #[test]
    fn each_complaint_gets_its_cause() {
        let refused = "slurm_load_node error: Protocol authentication error";
        assert!(explain(refused, "c", 0).starts_with("wrong key"));
        assert!(
            explain(refused, "c", -900).starts_with("clock skew: this clock is over 15 min behind")
        );
        assert!(
            explain("Munge decode failed: Rewound credential", "c", 0).starts_with("clock skew")
        );
        assert!(explain("Node n1 not found", "c", 900).contains("not in the config"));
    }
}
