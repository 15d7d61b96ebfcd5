//! The client's terminal UI, in a private tmux. It waits for what it expects, never for a set time.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::{Client, PATIENCE, PERMISSIONS};

pub struct Terminal<'a> {
    client: &'a Client,
}

impl<'a> Terminal<'a> {
    pub fn open(client: &'a Client) -> Self {
        let terminal = Self { client };
        let binary = client.isolated.client.to_str().unwrap();
        terminal.tmux(&[&["new-session", "-d", "-x", "100", "-y", "80", binary], PERMISSIONS].concat());
        terminal.wait_for("accept edits on");
        terminal
    }

    /// Types a line and sends it. Enter would count as part of a paste if it came before the text is shown.
    pub fn submit(&self, line: &str) {
        let before = self.screen().matches(line).count();
        self.tmux(&["send-keys", "-l", line]);
        self.wait_until(line, || self.screen().matches(line).count() > before);
        self.press("Enter");
    }

    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]);
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.wait_until(text, || self.screen().contains(text));
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, condition: impl Fn() -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !condition() {
            assert!(Instant::now() < deadline, "still waiting for {what:?} on:\n{}", self.screen().trim_end());
            sleep(Duration::from_millis(50));
        }
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let socket = self.client.project.home.join("tmp/tmux");
        self.client.call("tmux", &[&["-u", "-S", socket.to_str().unwrap()], arguments].concat()).ok().stdout
    }
}
