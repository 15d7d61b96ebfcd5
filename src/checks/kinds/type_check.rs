//! `type_check`: a command, with one allowance for `tsc`.
//!
//! Given file names, `tsc` does not read `tsconfig.json`: version 5 then rejects all JSX, and version 6 refuses to
//! start. No edit to the code can mend that, so the same command is run again with the files named in a project file.

use std::path::PathBuf;

use serde_json::json;

use crate::checks::files;
use crate::checks::shell::{Finding, Shell};
use crate::error::Result;
use crate::model::check::Script;
use crate::model::verdict::Outcome;

/// The errors that come of having left the project's options out.
const LACKS_OPTIONS: [&str; 3] = ["error TS5112:", "error TS17004:", "error TS6142:"];
/// Vite's templates keep the options in the first, and only references in the second.
const PROJECT_FILES: [&str; 2] = ["tsconfig.app.json", "tsconfig.json"];

pub fn check(command: &Script, changed: &[PathBuf], shell: &Shell) -> Result<Finding> {
    let finding = shell.run(command, changed);
    let lacks_options = finding.outcome == Outcome::Failed
        && command.0.contains("tsc --noEmit")
        && command.takes_files()
        && command.takes_many()
        && LACKS_OPTIONS.iter().any(|error| finding.output.contains(error));
    let Some(base) = PROJECT_FILES.iter().find(|name| lacks_options && shell.root.join(name).is_file()) else {
        return Ok(finding);
    };
    let sources = changed.iter().filter(|file| files::has_extension(file, "ts tsx mts cts"));
    let settings = json!({
        "extends": format!("./{base}"),
        "files": sources.map(|file| file.to_string_lossy()).collect::<Vec<_>>(),
        // Or `tsc` would leave a file of build state behind.
        "compilerOptions": {"incremental": false, "composite": false, "tsBuildInfoFile": null},
    });
    let project = tempfile::Builder::new().prefix(".pipeline-").suffix(".json").tempfile_in(shell.root)?;
    fs_err::write(project.path(), settings.to_string())?;
    let second = shell.run_with(command, &["--project".into(), project.path().to_owned()]);
    Ok(Finding { output: format!("{}\n(with the options in {base})", second.output), ..second })
}
