//! The client only ever runs with an empty environment, in network and process namespaces of its own.

use std::path::PathBuf;
use std::process::Command;
use std::{env, thread};

use crate::support::{GIVEN_BINARY, SYSTEM_PATH, binary};

/// Names the Claude Code binary to test against.
const CLIENT: &str = "PIPELINE_TEST_CLIENT";
const INSIDE: &str = "PIPELINE_TEST_ISOLATED";

/// Proof that this process is cut off, and the only way to the client's path.
pub struct Isolated {
    pub client: PathBuf,
}

/// Outside the namespaces, runs the calling test again inside them and returns `None` once that has passed.
pub fn enter() -> Option<Isolated> {
    let client = env::var_os(CLIENT).unwrap_or_else(|| panic!("set {CLIENT} to the claude binary, or use .ci/run"));
    let client = PathBuf::from(client).canonicalize().unwrap_or_else(|error| panic!("{CLIENT}: {error}"));
    if env::var_os(INSIDE).is_some() {
        assert_eq!(std::process::id(), 1, "refusing to run: not in a new process namespace");
        output("ip", &["link", "set", "lo", "up"]);
        let interfaces = output("ip", &["-o", "link", "show", "up"]);
        assert_eq!(interfaces.lines().count(), 1, "refusing to run: an interface other than loopback is up");
        return Some(Isolated { client });
    }

    let test = thread::current().name().expect("libtest names each thread after its test").to_owned();
    let is_root = output("id", &["-u"]).trim() == "0";
    let inner = command("unshare")
        .args((!is_root).then_some("--map-root-user"))
        // Whatever the client leaves running ends with the namespace.
        .args(["--net", "--pid", "--kill-child", "--mount-proc"])
        .arg(env::current_exe().unwrap())
        .args([&test, "--exact", "--include-ignored"])
        .env(INSIDE, "1")
        .env(CLIENT, client)
        .env(GIVEN_BINARY, binary())
        .output()
        .expect("`unshare`, from util-linux");
    let report = String::from_utf8_lossy(&[inner.stdout, inner.stderr].concat()).into_owned();
    assert!(inner.status.success() && report.contains("1 passed"), "{report}");
    None
}

fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", format!("{SYSTEM_PATH}:/usr/sbin:/sbin"));
    command
}

fn output(program: &str, arguments: &[&str]) -> String {
    let output = command(program).args(arguments).output().unwrap_or_else(|error| panic!("{program}: {error}"));
    assert!(output.status.success(), "refusing to run: {program} failed: {output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}
