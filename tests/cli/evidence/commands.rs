//! How a check's command runs, and what the agent sees of its output.

#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn any_line_or_any_part_of_a_pipe_fails_the_check() {
    for (command, status) in [
        ("false\ntrue", 1),
        ("false | tail", 1),
        ("[[ -e app.js ]]\ncat app.js | tail", 0),
        // With pipefail, `yes` dying of the closed pipe would be negated into a pass.
        ("! yes TODO | grep -q TODO", 1),
    ] {
        complete(&started(&[("test", &custom(command, ""))]), "test").exits(status);
    }
}

#[test]
fn cwd_runs_a_check_in_its_package_with_that_packages_files() {
    let check = custom("printf '%s\\n' \"${PWD##*/}\" $OUTPUT_PATH >> ~/listed", "cwd: web");
    let project = started(&[("lint", &check)]);
    project.write("web/src/page.js", "");
    project.write("api/server.js", "");
    complete(&project, "lint").ok();
    assert_eq!(listed(&project), ["web", "src/page.js"]);
}

#[test]
fn a_cwd_that_is_missing_is_an_error() {
    let project = started(&[("lint", &custom("true", "cwd: web"))]);
    complete(&project, "lint").exits(1).says("web does not exist");
}

#[test]
fn parallel_neighbours_run_together_and_the_next_check_waits_for_both() {
    // Each of the two can end only while the other runs.
    let writer = custom("echo hello > ~/pipe; touch ~/wrote", "name: writer, parallel: true, timeout: 60");
    let reader = custom("grep -q hello ~/pipe; touch ~/read", "name: reader, parallel: true, timeout: 60");
    let project = started(&[("test", &format!("{writer}, {reader}, {}", custom("ls ~/wrote ~/read", "name: last")))]);
    shell(&project, "mkfifo ~/pipe");
    complete(&project, "test").ok();
    let results = project.lines("SELECT \"check\", outcome FROM checks ORDER BY 1");
    assert_eq!(results, ["last passed", "reader passed", "writer passed"]);
}

#[test]
fn long_output_gives_its_failure_and_summary_and_is_saved_whole_and_masked() {
    let script = "seq -f 'ok %g' 2000; echo 'not ok 2001 - adds'; seq -f 'ok %g' 2002 4000; \
        cat ~/secret; echo '# fail 1'; exit 1";
    let project = started(&[("test", &custom(script, ""))]);
    project.write("../secret", "DB_PASSWORD=hunter2hunter2\n");
    project.agent("A", "step start test");
    let answer = project.stop("A");
    let reason = answer.reason();
    assert!(reason.contains("not ok 2001 - adds") && reason.contains("# fail 1") && reason.len() < 5000, "{reason}");

    let file = reason.split_once("The whole output is in ").unwrap().1.split_once(')').unwrap().0;
    let saved = project.read(file);
    assert_eq!(saved.lines().count(), 4002);
    assert!(saved.contains("DB_PASSWORD=[masked]") && !reason.contains("hunter2"));
    #[cfg(unix)]
    assert_eq!(project.path(file).metadata().unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn short_output_and_that_of_a_pass_are_not_saved() {
    let checks = format!("{}, {}", custom("seq 4000", ""), custom("echo short; false", ""));
    let project = started(&[("test", &checks)]);
    complete(&project, "test").exits(1).says("short");
    assert!(!project.database().with_added_extension("output").exists());
    assert_eq!(project.lines("SELECT length(output) <= 500 FROM checks"), ["1", "1"]);
}
