//! `nodeclass/<class>.gclass`: the gcloud flags of a class of nodes, one `--flag: value` a line.

use crate::diagnostic::Finding;
use crate::text::one_line;

#[derive(Clone, Debug, Default)]
pub struct ClassFile {
    /// As findings name it.
    pub file: String,
    pub flags: Vec<Flag>,
    /// The lines that are no flags.
    pub problems: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    /// Without its dashes.
    pub name: String,
    /// Empty for a switch such as `--preemptible:`.
    pub value: String,
    pub line: usize,
}

impl ClassFile {
    pub fn path(class: &str) -> String {
        format!("nodeclass/{class}.gclass")
    }

    pub fn parse(file: &str, text: &str) -> Self {
        let mut class = Self { file: file.into(), ..Self::default() };
        for (written, line) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let code = written.trim();
            if code.is_empty() || code.starts_with('#') || code == "---" {
                continue;
            }
            let (key, value) = code.split_once(':').unwrap_or((code, ""));
            let (key, value) = (key.trim_end(), scalar(value));
            let is_word =
                key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
            let is_nested = written.starts_with([' ', '\t']) && code.contains(':');
            match (key.strip_prefix("--"), class.flags.last_mut()) {
                (Some(name), _) if is_word && !name.is_empty() => {
                    class.flags.push(Flag { name: name.into(), value: value.into(), line });
                }
                // YAML's other way to write `--accelerator: type=T,count=N`.
                (None, Some(flag)) if is_word && is_nested => {
                    let comma = if flag.value.is_empty() { "" } else { "," };
                    flag.value += &format!("{comma}{key}={value}");
                }
                _ => {
                    let message = format!("`{}` is not `--flag: value`", one_line(key, 60));
                    class.problems.push(Finding::error("class-syntax", message).at(file, line));
                }
            }
        }
        class
    }

    /// The last flag called `name`.
    pub fn flag(&self, name: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.name == name)
    }
}

/// A YAML value without its quotes or its comment.
fn scalar(text: &str) -> &str {
    let inside = |quote| Some(text.trim_start().strip_prefix(quote)?.split_once(quote)?.0);
    inside('"').or_else(|| inside('\'')).unwrap_or_else(|| {
        let comment = [" #", "\t#"].iter().filter_map(|start| text.find(start)).min();
        text[..comment.unwrap_or(text.len())].trim()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_keep_their_lines() {
        let text = "# GPU\r\n--machine-type: 'n1-standard-4' # small\r\n--preemptible:\n\
                    --accelerator:\n  type: nvidia-l4\n  count: 2\nzone = b\n";
        let class = ClassFile::parse("gpu.gclass", text);
        let flags: Vec<_> = class.flags.iter().map(|f| (&*f.name, &*f.value, f.line)).collect();
        let accelerator = ("accelerator", "type=nvidia-l4,count=2", 4);
        assert_eq!(
            flags,
            [("machine-type", "n1-standard-4", 2), ("preemptible", "", 3), accelerator]
        );
        assert_eq!(class.problems.iter().map(|p| p.line).collect::<Vec<_>>(), [Some(7)]);
    }
}
