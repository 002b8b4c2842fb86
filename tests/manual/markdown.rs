//! What a page of the manual holds: tables, code, links and anchors.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::{files_in, read};

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    pub anchors: Vec<String>,
    pub links: Vec<String>,
    /// Code within a line.
    pub spans: Vec<String>,
    /// Each one's language and text.
    pub blocks: Vec<(String, String)>,
    /// Each one's heading, as an anchor, and cells.
    rows: Vec<(String, Vec<Cell>)>,
}

/// With its code still in backquotes.
#[derive(Clone, Debug)]
pub struct Cell(pub String);

impl Cell {
    pub fn spans(&self) -> Vec<String> {
        self.0.split('`').skip(1).step_by(2).map(String::from).collect()
    }

    /// The code in a cell that holds nothing else.
    pub fn literal(&self) -> Option<String> {
        self.spans().pop().filter(|code| self.0 == format!("`{code}`"))
    }
}

impl Page {
    pub fn all() -> Vec<Self> {
        let is_markdown = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "md");
        files_in("").into_iter().filter(is_markdown).map(Self::read).collect()
    }

    pub fn reference() -> Self {
        Self::read("docs/reference.md")
    }

    pub fn read(path: impl AsRef<Path>) -> Self {
        let mut page = Self { path: path.as_ref().into(), ..Self::default() };
        let (mut text, mut language, mut cells) = (String::new(), String::new(), Vec::new());
        for event in Parser::new_ext(&read(path), Options::ENABLE_TABLES) {
            match event {
                Event::Text(part) | Event::InlineHtml(part) => text += &part,
                Event::Code(code) => {
                    text += &format!("`{code}`");
                    page.spans.push(code.into_string());
                }
                Event::Start(Tag::Link { dest_url, .. }) => page.links.push(dest_url.into_string()),
                Event::Start(Tag::Heading { .. } | Tag::TableCell) => text.clear(),
                Event::Start(Tag::TableRow) => cells.clear(),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (text, language) = (String::new(), name.into_string());
                }
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                Event::End(TagEnd::TableCell) => cells.push(Cell(text.clone())),
                Event::End(TagEnd::TableRow) => {
                    let heading = page.anchors.last().cloned().unwrap_or_default();
                    page.rows.push((heading, cells.clone()));
                }
                _ => {}
            }
        }
        page
    }

    /// The rows of the tables directly under these headings.
    #[track_caller]
    pub fn rows<const COLUMNS: usize>(&self, anchors: &[&str]) -> Vec<[Cell; COLUMNS]> {
        let under = self.rows.iter().filter(|(heading, _)| anchors.contains(&heading.as_str()));
        let rows: Vec<_> = under.map(|(_, cells)| cells.clone().try_into().unwrap()).collect();
        assert!(!rows.is_empty(), "{} has no table under {anchors:?}", self.path.display());
        rows
    }
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
    heading.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")
}
