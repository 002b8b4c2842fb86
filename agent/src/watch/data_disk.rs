//! On the filer, grows the file system when the data disk has grown, so that it needs no restart.

use std::path::PathBuf;
use std::time::Duration;

use mill_core::cluster::names;
use mill_core::cluster::role::Role;
use mill_core::diagnostic::Code;
use tokio::time::timeout;

use super::{SettingsFeed, Watch, latest};
use crate::host::Host;
use crate::host::disk::{self, format};
use crate::host::nfs::DATA;
use crate::status::report_file;

/// The metadata gives no notice of a disk's new size.
const INTERVAL: Duration = Duration::from_secs(30);

pub async fn run(watch: &Watch<'_>, mut feed: SettingsFeed) {
    loop {
        if latest(&mut feed).await.role != Role::Filer || !watch.host.is_live() {
            let _ = feed.changed().await;
            continue;
        }
        if let Some(device) = mounted_data_disk(watch.host) {
            let outcome = format::grow(&device).await;
            if let Ok(true) = outcome {
                tracing::info!("the file system has grown to fill the data disk");
            }
            let problem = outcome.err();
            watch.retract(|old| old.code == Code::DiskNotGrown && Some(old) != problem.as_ref());
            watch.report("data-disk", problem);
        }
        let _ = timeout(INTERVAL, feed.changed()).await;
    }
}

/// `None` during a boot, which grows it itself.
fn mounted_data_disk(host: &Host) -> Option<PathBuf> {
    report_file::load(host).ok()?.filter(|report| report.phase.is_settled())?;
    let source = disk::mounted_at(DATA)?;
    disk::find(names::device::DATA).filter(|device| disk::is_same(&source, device))
}
