//! The rules of docs/architecture.md.

use std::path::Path;

const MAY_IMPORT: [(&str, &[&str]); 10] = [
    ("model", &[]),
    ("engine", &["model"]),
    ("store", &["model"]),
    ("workspace", &["model"]),
    ("checks", &["model", "engine", "workspace"]),
    ("ralph", &["model", "engine", "workspace"]),
    ("app", &["model", "engine", "workspace", "store", "checks"]),
    ("report", &["model", "store", "app"]),
    ("claude", &["model", "engine", "workspace", "app", "ralph"]),
    ("setup", &["model", "workspace", "store", "app", "claude"]),
];

const IMPURE: [&str; 5] = ["std::fs", "fs_err", "std::process", "::now()", "crate::os"];

#[test]
fn imports_point_down_and_each_kind_of_outside_contact_has_one_home() {
    for (layer, below) in MAY_IMPORT {
        let files = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer))
            .into_iter()
            .map(Result::unwrap);
        for file in files.filter(|file| file.path().extension().is_some_and(|extension| extension == "rs")) {
            let (path, text) = (file.path().display(), std::fs::read_to_string(file.path()).unwrap());
            for used in
                text.split("crate::").skip(1).filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next())
            {
                assert!([layer, "error", "os"].contains(&used) || below.contains(&used), "{path} imports {used}");
            }
            for foreign in ["env::var", "println!", "os::unix", "os::windows", "libc::", "rustix::", "canonicalize"]
                .into_iter()
                .chain((layer != "store").then_some("rusqlite"))
                .chain(IMPURE.into_iter().filter(|_| matches!(layer, "model" | "engine")))
            {
                assert!(!text.contains(foreign), "{path} uses {foreign}");
            }
        }
    }
}
