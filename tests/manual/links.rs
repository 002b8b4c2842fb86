use crate::markdown::Page;
use crate::support::repository;

#[test]
fn every_link_leads_somewhere() {
    let mut dead = Vec::new();
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let has_anchor = || Page::read(&target).anchors.iter().any(|own| own == anchor);
            if !(repository().join(&target).exists() && (anchor.is_empty() || has_anchor())) {
                dead.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(dead.is_empty(), "{dead:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let listed = Page::read("README.md").links;
    for page in Page::all().iter().filter(|page| page.path.starts_with("docs")) {
        assert!(listed.contains(&page.path.display().to_string()), "{}", page.path.display());
    }
}
