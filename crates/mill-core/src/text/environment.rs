//! The software disk's environment files: lines of `export NAME=value`.
//!
//! They look like shell, but are parsed and written anew, so nothing in them is ever run.

use std::collections::BTreeMap;

/// BurrMill's disks carry a Slurm of their own, which must not shadow the image's.
pub const OLD_SLURM: &str = "/opt/slurm";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub name: String,
    /// The parts between colons.
    items: Vec<Vec<Piece>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    Variable(String),
}

pub fn is_in_old_slurm(path: &str) -> bool {
    std::path::Path::new(path).starts_with(OLD_SLURM)
}

/// Gives the assignments, and the numbers of the lines that are something else.
pub fn parse(text: &str) -> (Vec<Assignment>, Vec<usize>) {
    let (mut assignments, mut refused) = (Vec::new(), Vec::new());
    for (index, line) in text.lines().map(str::trim).enumerate() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match Assignment::parse(line) {
            Some(assignment) => assignments.extend(assignment.without_old_slurm()),
            None => refused.push(index + 1),
        }
    }
    (assignments, refused)
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    (end > 0 && !text.starts_with(|c: char| c.is_ascii_digit())).then(|| text.split_at(end))
}

impl Assignment {
    fn parse(line: &str) -> Option<Self> {
        let (name, rest) = split_name(line.strip_prefix("export ").unwrap_or(line).trim_start())?;
        let mut this = Self { name: name.into(), items: vec![Vec::new()] };
        let (mut rest, mut quote) = (rest.strip_prefix('=')?.chars(), None);
        while let Some(c) = rest.next() {
            match (c, quote) {
                ('"' | '\'', None) => quote = Some(c),
                _ if quote == Some(c) => quote = None,
                (':', _) => this.items.push(Vec::new()),
                (' ' | '\t', None) => {
                    return rest.as_str().trim_start().starts_with('#').then_some(this);
                }
                _ if c.is_control() => return None,
                (_, Some('\'')) => this.push_char(c)?,
                ('$', _) => rest = this.push_variable(rest.as_str())?.chars(),
                ('\\', _) => {
                    this.push_char(rest.next().filter(|next| "\\\"$` ".contains(*next))?)?
                }
                ('`', _) | (';' | '&' | '|' | '<' | '>' | '(' | ')', None) => return None,
                _ => this.push_char(c)?,
            }
        }
        quote.is_none().then_some(this)
    }

    fn push_char(&mut self, c: char) -> Option<()> {
        let item = self.items.last_mut()?;
        match item.last_mut() {
            Some(Piece::Text(text)) => text.push(c),
            _ => item.push(Piece::Text(c.into())),
        }
        Some(())
    }

    /// Takes `NAME`, `{NAME}`, `{NAME-}`, `{NAME:-}` or `{NAME:+:$NAME}`, and gives what follows.
    fn push_variable<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let (name, mut rest) = split_name(text.strip_prefix('{').unwrap_or(text))?;
        if text.starts_with('{') {
            let appended = [format!(":+:${name}}}"), format!(":+:${{{name}}}}}")];
            if let Some(after) = appended.iter().find_map(|end| rest.strip_prefix(end.as_str())) {
                self.items.push(Vec::new());
                rest = after;
            } else {
                rest = ["}", "-}", ":-}"].iter().find_map(|end| rest.strip_prefix(end))?;
            }
        }
        self.items.last_mut()?.push(Piece::Variable(name.into()));
        Some(rest)
    }

    fn without_old_slurm(mut self) -> Option<Self> {
        let before = self.items.len();
        self.items.retain(
            |item| !matches!(item.first(), Some(Piece::Text(path)) if is_in_old_slurm(path)),
        );
        let adds_nothing =
            self.items.iter().all(|item| *item == [Piece::Variable(self.name.clone())]);
        (self.items.len() == before || !adds_nothing).then_some(self)
    }

    /// An unset variable takes its colon with it: an empty item in a path means the current folder.
    pub fn to_shell(&self) -> String {
        let quoted = |piece: &Piece| match piece {
            Piece::Text(text) => format!("'{}'", text.replace('\'', r"'\''")),
            Piece::Variable(name) => format!("\"${{{name}-}}\""),
        };
        let (mut value, mut needs_colon) = (String::new(), false);
        for (index, item) in self.items.iter().enumerate() {
            match item.as_slice() {
                [Piece::Variable(name)] if needs_colon => {
                    value += &format!("\"${{{name}:+:${name}}}\"")
                }
                [Piece::Variable(name)] if index + 1 < self.items.len() => {
                    value += &format!("\"${{{name}:+${name}:}}\"");
                }
                pieces => {
                    value += if needs_colon { ":" } else { "" };
                    value.extend(pieces.iter().map(quoted));
                    needs_colon = true;
                }
            }
        }
        format!("export {}={value}\n", self.name)
    }

    /// Does to `variables` what the shell line would do.
    pub fn apply(&self, variables: &mut BTreeMap<String, String>) {
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Variable(name) => variables.get(name).cloned().unwrap_or_default(),
        };
        let items = self.items.iter().filter_map(|item| {
            let value: String = item.iter().map(text).collect();
            (!value.is_empty() || !matches!(item.as_slice(), [Piece::Variable(_)])).then_some(value)
        });
        let mut value = items.collect::<Vec<_>>().join(":");
        // Lines that double a variable could otherwise fill the memory.
        value.truncate(value.floor_char_boundary(64 << 10));
        variables.insert(self.name.clone(), value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn through_sh(assignments: &[Assignment], name: &str) -> String {
        let script: String = assignments.iter().map(Assignment::to_shell).collect();
        let script = format!("set -u\n{script}printf %s \"${{{name}-}}\"");
        let output =
            std::process::Command::new("/bin/sh").args(["-c", &script]).env_clear().output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    #[test]
    fn shells_and_services_get_the_same_values() {
        for (text, expected) in [
            ("export A=/opt/k/bin:${A-}", "/opt/k/bin"),
            ("export A=/b\r\nexport A=/a:${A-}\r\n", "/a:/b"),
            ("R=/opt/k\nexport A=\"$A:$R/bin:${R}/x y\" # why", "/opt/k/bin:/opt/k/x y"),
            ("A=/b\nA=/a${A:+:$A}", "/a:/b"),
            ("export A='it\"s $HOME `id`'", "it\"s $HOME `id`"),
            ("A=\"it's\"", "it's"),
            ("A=/b\nexport A=/opt/slurm/bin:/opt/slurmy:${A-}", "/opt/slurmy:/b"),
            ("export A=/opt/slurm", ""),
        ] {
            let (assignments, refused) = parse(text);
            assert_eq!(refused, [0; 0], "{text}");
            let mut variables = BTreeMap::new();
            assignments.iter().for_each(|assignment| assignment.apply(&mut variables));
            assert_eq!(variables.get("A").map_or("", String::as_str), expected, "{text}");
            assert_eq!(through_sh(&assignments, "A"), expected, "{text}");
        }
    }

    #[test]
    fn anything_that_would_run_is_refused() {
        let text = "A=$(id)\nA=`id`\nA=1; id\nA=1 id\nid\nA=\"open\nA=${B:=x}\nA=\"$(id)\"";
        assert_eq!(parse(text), (vec![], (1..=8).collect()));
    }
}
