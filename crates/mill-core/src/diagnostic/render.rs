//! Shows findings, each with the user's own line where there is one.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::diagnostic::Remark;
use crate::diagnostic::Severity;

pub fn render(remarks: &[Remark]) -> String {
    remarks.iter().map(|remark| render_one(remark) + "\n\n").collect()
}

fn render_one(remark: &Remark) -> String {
    let level = match remark.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let group = Group::with_title(level.primary_title(&remark.message).id(&remark.code));
    let (Some(file), Some(line)) = (&remark.file, remark.line) else {
        return Renderer::plain().render(&[group]);
    };
    let Some(excerpt) = &remark.excerpt else {
        return format!("{}\n --> {file}:{line}", Renderer::plain().render(&[group]));
    };
    // A byte-order mark has no width, so it gets a visible stand-in of as many bytes.
    let text = excerpt.text.replace('\u{feff}', "BOM");
    let mark = AnnotationKind::Primary.span(excerpt.mark.clone());
    let snippet = Snippet::source(&text).path(file).line_start(line).annotation(mark);
    Renderer::plain().render(&[group.element(snippet)])
}
