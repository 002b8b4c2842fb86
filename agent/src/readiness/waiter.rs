//! Readiness as the variables that a Runtime Configurator waiter counts.

use mill_core::cluster::vm::Vm;
use mill_gce::runtime_config::RuntimeConfig;
use mill_gce::{Api, Deadline};

use super::{Sent, readiness_text};
use crate::settings::{RuntimeConfigState, Waiter};

pub struct WaiterChannel<'a> {
    config: RuntimeConfig<'a>,
    success: String,
    failure: String,
    standing: RuntimeConfigState,
}

impl<'a> WaiterChannel<'a> {
    pub fn new(api: &'a Api, project: &str, waiter: &Waiter, vm_name: &str) -> Self {
        Self {
            config: RuntimeConfig::new(api, project, &waiter.config),
            success: format!("{}/success/{vm_name}", waiter.path),
            failure: format!("{}/failure/{vm_name}", waiter.path),
            standing: waiter.standing,
        }
    }

    pub fn of(api: &'a Api, vm: &Vm, waiter: &Waiter) -> Self {
        Self::new(api, &vm.project, waiter, &vm.name)
    }

    /// Removes what an earlier boot, or an earlier VM of this name, left.
    pub async fn withdraw(
        &self,
        keep_failure: bool,
        deadline: Deadline,
    ) -> Result<(), mill_gce::Error> {
        self.config.remove(&self.success, deadline).await?;
        if keep_failure { Ok(()) } else { self.config.remove(&self.failure, deadline).await }
    }

    /// Removes the opposite variable first, so that the two never exist together.
    pub async fn publish(&self, failure: Option<&str>, deadline: Deadline) -> Sent {
        let (name, opposite) = match failure {
            None => (&self.success, &self.failure),
            Some(_) => (&self.failure, &self.success),
        };
        let publish = async {
            self.config.remove(opposite, deadline).await?;
            self.config.set(name, &readiness_text(failure), deadline).await
        };
        let required = self.standing == RuntimeConfigState::Required;
        let is_off = |error: &mill_gce::Error| {
            self.standing == RuntimeConfigState::Unreachable
                || (!required && matches!(error.status(), Some(403 | 404)))
        };
        match publish.await {
            Ok(()) => Sent::Yes,
            Err(error) if is_off(&error) => {
                Sent::Off(Some(format!("no waiter hears this VM: cannot write {name}: {error}")))
            }
            Err(error) => Sent::failed(error, &format!("write the variable {name}"), required),
        }
    }
}
