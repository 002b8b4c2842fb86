//! Shows findings, each with the user's own line where there is one.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::diagnostic::Diagnostic;
use crate::diagnostic::Severity;

pub fn render(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|diagnostic| render_one(diagnostic) + "\n\n").collect()
}

fn render_one(diagnostic: &Diagnostic) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let group =
        Group::with_title(level.primary_title(&diagnostic.message).id(diagnostic.code.to_string()));
    let (Some(file), Some(line)) = (&diagnostic.file, diagnostic.line) else {
        return Renderer::plain().render(&[group]);
    };
    let Some(excerpt) = &diagnostic.excerpt else {
        return format!("{}\n --> {file}:{line}", Renderer::plain().render(&[group]));
    };
    // A byte-order mark has no width, so it gets a visible stand-in of as many bytes.
    let text = excerpt.text.replace('\u{feff}', "BOM");
    let mark = AnnotationKind::Primary.span(excerpt.mark.clone());
    let snippet = Snippet::source(&text).path(file).line_start(line).annotation(mark);
    Renderer::plain().render(&[group.element(snippet)])
}
