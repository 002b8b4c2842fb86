//! A rendered file, with the way back from each word to the cluster file.

use mill_core::slurm::vocabulary::written;

use super::Pair;
use crate::yaml::Span;

#[derive(Clone, Debug, Default)]
pub struct Text {
    text: String,
    /// For each line, where its words start and what they came from.
    origins: Vec<Vec<(usize, Span)>>,
}

impl Text {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Adds a line that is the same for every cluster.
    pub fn fixed_line(&mut self, line: &str) {
        self.push(line, Vec::new());
    }

    pub fn line(&mut self, line: String, span: Span) {
        self.push(&line, vec![(0, span)]);
    }

    /// Adds one line of Slurm's.
    pub fn pairs<'a>(&mut self, pairs: impl IntoIterator<Item = &'a Pair>) {
        let (mut line, mut origins) = (String::new(), Vec::new());
        for pair in pairs {
            origins.push((line.len(), pair.span));
            line += &format!("{}={} ", pair.key, written(&pair.value));
        }
        self.push(line.trim_end(), origins);
    }

    fn push(&mut self, line: &str, origins: Vec<(usize, Span)>) {
        self.text.extend([line, "\n"]);
        self.origins.push(origins);
    }

    /// What gave the word at byte `column` of `line`, which counts from 1.
    pub fn origin(&self, line: Option<usize>, column: Option<usize>) -> Option<Span> {
        let words = self.origins.get(line?.checked_sub(1)?)?;
        words.iter().rfind(|(start, _)| *start <= column.unwrap_or(0)).map(|(_, span)| *span)
    }
}
