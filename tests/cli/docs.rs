//! The guides, followed word for word.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::Sandbox;

fn pages() -> Vec<PathBuf> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let guides = fs::read_dir(top.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    guides
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([top.join("README.md")])
        .collect()
}

/// The page's `sh` blocks, in order. Blocks marked `bash` need other tools, or are only patterns.
fn script(page: &str) -> String {
    let (mut script, mut inside) = (String::new(), false);
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => inside = &*language == "sh",
            Event::Text(text) if inside => script += &text,
            _ => inside = false,
        }
    }
    script
}

#[test]
fn every_command_in_the_guides_works() {
    let mut followed = 0;
    for page in pages() {
        let script = script(&fs::read_to_string(&page).unwrap());
        if script.is_empty() {
            continue;
        }
        let (project, demo) = (Sandbox::new(), Sandbox::plain());
        demo.pipeline(&["demo", "played"]).ok();
        let history = demo.pipeline(&["export", "history"]).within(demo.path("played")).ok().stdout;
        project.pipeline(&["import", "-"]).input(history).ok();
        let finished = project.program("sh", &["-exc", &script]).run();
        assert_eq!(finished.code, Some(0), "{}:\n{}", page.display(), finished.stderr);
        followed += 1;
    }
    assert!(followed >= 8);
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let readme = fs::read_to_string(pages().last().unwrap()).unwrap();
    for page in pages() {
        assert!(
            page.ends_with("README.md") || readme.contains(&format!("(docs/{})", page.file_name().unwrap().display())),
            "{}",
            page.display()
        );
        for event in Parser::new(&fs::read_to_string(&page).unwrap()) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else { continue };
            if dest_url.contains("://") {
                continue;
            }
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{} links to {dest_url}", page.display());
            let slug = |heading: &str| {
                heading
                    .trim_start_matches('#')
                    .trim()
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
            };
            let has_anchor = || {
                fs::read_to_string(&target).unwrap().lines().any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(anchor.is_empty() || has_anchor(), "{} links to {dest_url}", page.display());
        }
    }
}

#[test]
fn every_column_of_every_view_is_documented() {
    let page = include_str!("../../docs/views.md");
    let project = Sandbox::new();
    let views = project.lines("SELECT name FROM sqlite_schema WHERE type = 'view'");
    assert!(views.len() >= 7);
    for view in views {
        assert!(page.lines().any(|line| line == format!("### {view}")), "{view}");
        let header = project.pipeline(&["sql", "--format", "csv", &format!("SELECT * FROM {view}")]).ok().stdout;
        for column in header.trim().split(',') {
            assert!(page.contains(&format!("`{column}`")), "{view}.{column}");
        }
    }
}
