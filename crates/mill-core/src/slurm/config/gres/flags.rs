//! gres.conf's `Flags=`, which must agree from one line of a name to the next.

use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Version;
use crate::slurm::syntax::Record;

/// A bit for each, by position.
const NAMES: [&str; 8] = [
    "nvidia_gpu_env",
    "amd_gpu_env",
    "intel_gpu_env",
    "opencl_env",
    "no_gpu_env",
    "countonly",
    "one_sharing",
    "explicit",
];
const ENVIRONMENTS: u16 = 0b1111;
const NO_ENVIRONMENT: u16 = 1 << 4;
const COUNT_ONLY: u16 = 1 << 5;
/// Marks what a `gpu` line without flags gets. No `Flags=` can equal it.
const BY_DEFAULT: u16 = 1 << 8;

/// The flags of the last line that had any, and its name.
#[derive(Default)]
pub struct Previous<'a>(Option<(&'a str, u16)>);

impl<'a> Previous<'a> {
    /// Takes in the next line, and tells whether it is `CountOnly`.
    pub fn next(
        &mut self,
        name: &'a str,
        line: &Record,
        version: Version,
    ) -> Result<bool, Diagnostic> {
        let env_only = !version.compares_all_gres_flags();

        let before = self.0.filter(|(earlier, _)| *earlier == name).map(|(_, flags)| flags);
        let is_gpu = name.eq_ignore_ascii_case("gpu");

        let Some(entry) = line.entry("Flags") else {
            if is_gpu && before.is_none_or(|flags| flags == 0) {
                self.0 = Some((name, ENVIRONMENTS | BY_DEFAULT));
            }
            return Ok(before.is_some_and(|flags| flags & COUNT_ONLY != 0));
        };
        let text = entry.value().to_ascii_lowercase();
        let bits = NAMES.iter().zip(0..).filter(|(flag, _)| text.contains(**flag));
        let flags: u16 = bits.map(|(_, bit)| 1 << bit).sum();
        if flags & ENVIRONMENTS != 0 && flags & NO_ENVIRONMENT != 0 {
            return Err(
                entry.error(Code::GresConflict, "no_gpu_env can't go with another _env flag")
            );
        }
        let compared = if env_only { flags & (ENVIRONMENTS | NO_ENVIRONMENT) } else { flags };
        if env_only && compared == 0 {
            if is_gpu {
                self.0 = Some((name, ENVIRONMENTS | BY_DEFAULT));
            }
        } else if before.is_some_and(|before| before != compared) {
            let message =
                format!("Flags differ from the line of {name} before; make them the same");
            return Err(entry.error(Code::GresConflict, message));
        } else {
            self.0 = Some((name, compared));
        }
        Ok(flags & COUNT_ONLY != 0)
    }
}
