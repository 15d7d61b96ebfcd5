//! A check's process: its time, its output and its environment.

use std::process::Stdio;
use std::time::Duration;

use crate::support::Sandbox;

fn eventually(what: &str, is_so: impl Fn() -> bool) {
    for _ in 0..1000 {
        if is_so() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("never happened: {what}");
}

/// The child holds a named pipe open for as long as it lives, which shows its end even where nobody reaps it.
const CHILD: &str = "(trap '' TERM; exec sleep 600 3>../alive) &";

fn watch_child(sandbox: &Sandbox) -> std::thread::JoinHandle<()> {
    sandbox.program("mkfifo", &["../alive"]).ok();
    let (pipe, started) = (sandbox.path("../alive"), sandbox.path("../started"));
    std::thread::spawn(move || {
        let pipe = std::fs::File::open(pipe).unwrap();
        std::fs::write(started, "").unwrap();
        std::io::read_to_string(pipe).unwrap();
    })
}

#[test]
#[cfg_attr(windows, ignore = "needs named pipes and signals")]
fn a_check_that_traps_term_and_exits_0_has_still_timed_out_and_its_child_is_gone() {
    let sandbox = Sandbox::new();
    let child = watch_child(&sandbox);
    sandbox.gate_with(&format!("{{type: tests_pass, timeout: 1, command: \"trap 'exit 0' TERM; {CHILD} wait\"}}"));
    sandbox.check_gated().exits(1).says("timed out after 1 s");
    eventually("the child ends", || child.is_finished());
}

#[test]
#[cfg_attr(windows, ignore = "needs named pipes and signals")]
fn a_child_left_on_the_pipe_does_not_hold_up_a_pass() {
    let sandbox = Sandbox::new();
    let child = watch_child(&sandbox);
    sandbox.gate_with_command(&format!("{CHILD} until test -e ../started; do sleep 0.01; done")).check_gated().ok();
    eventually("the child ends", || child.is_finished());
}

#[test]
#[cfg_attr(windows, ignore = "needs named pipes and signals")]
fn a_check_ends_when_we_are_told_to() {
    let sandbox = Sandbox::new();
    let child = watch_child(&sandbox);
    let mut call = sandbox.gate_with_command(&format!("{CHILD} wait")).check_gated();
    let mut ours = call.command.stdout(Stdio::null()).spawn().unwrap();
    eventually("the check starts", || sandbox.path("../started").exists());
    sandbox.program("sh", &["-c", &format!("kill -TERM {}", ours.id())]).ok();
    assert_eq!(ours.wait().unwrap().code(), None);
    eventually("the child ends", || child.is_finished());
}

#[test]
#[cfg_attr(windows, ignore = "needs signals")]
fn a_missing_program_or_a_crash_is_never_a_pass() {
    let sandbox = Sandbox::new();
    sandbox.gate_with_command("no-such-program").check_gated().exits(1).says("not found");
    sandbox.gate_with_command("kill -KILL $$").check_gated().exits(1).says("signal 9");
    sandbox.gate_with_command("pipeline check gated").check_gated().exits(1).says("checks are starting checks");
}

#[test]
fn huge_binary_and_coloured_output_gives_a_short_clean_text() {
    let sandbox = Sandbox::new();
    for source in
        ["head -c 100000000 /dev/zero", "head -c 2000000 /dev/urandom", "(yes some line || true) | head -c 20000000"]
    {
        sandbox.gate_with_command(&format!("{source}; printf '\\n\\033[31mthe %s\\033[0m\\n' cause; exit 1"));
        let printed = sandbox.check_gated().exits(1).says("the cause").stdout;
        assert!(printed.chars().count() < 4000 && !printed.contains(['\x1b', '\0']), "{printed}");
    }
}

#[test]
fn checks_get_no_credentials_of_the_client_and_print_no_secrets() {
    let sandbox = Sandbox::new();
    let command = r#"echo "<$ANTHROPIC_API_KEY$CLAUDE_CODE_OAUTH_TOKEN$CLAUDE_CODE_SESSION_ID> $PLAIN $DB_PASSWORD ${#DB_PASSWORD}"; false"#;
    let call = sandbox
        .gate_with_command(command)
        .check_gated()
        .session("s")
        .env("PLAIN", "kept")
        .env("DB_PASSWORD", "swordfish");
    call.env("ANTHROPIC_API_KEY", "k").env("CLAUDE_CODE_OAUTH_TOKEN", "t").exits(1).says("<> kept [masked] 9");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix")]
fn checks_run_in_the_root_with_an_empty_path_and_no_input() {
    let sandbox = Sandbox::new();
    sandbox.write("sub/marker", "");
    sandbox.gate_with_command(r#"test -e sub/marker && test "$CLAUDE_PROJECT_DIR" = "$PWD" && ! read line"#);
    sandbox
        .check_gated()
        .within(sandbox.path("sub"))
        .env("PATH", "")
        .env("CLAUDE_PROJECT_DIR", "/elsewhere")
        .input("typed\n")
        .ok();
}

#[test]
fn a_check_called_from_a_git_hook_does_not_commit_to_that_repository() {
    let sandbox = Sandbox::new();
    sandbox.gate_with_command("git init -q ../scratch && cd ../scratch && git commit -q --allow-empty -m test");
    let git_directory = sandbox.path(".git");
    sandbox.check_gated().env("GIT_DIR", &git_directory).env("GIT_INDEX_FILE", git_directory.join("index")).ok();
    assert_eq!(sandbox.git(&["log", "--format=%s"]), "first");
    assert_eq!(sandbox.git(&["-C", "../scratch", "log", "--format=%s"]), "test");
}
