//! "Never stop with failing tests": a turn that changed files ends with passing tests, or the person hears why not.

use std::collections::HashMap;

use crate::engine::stop::Decision;
use crate::engine::tests::world::World;
use crate::engine::tests::world::repository::Files;
use crate::engine::tests::world::tools::Tool;

/// How the person is told that the project's checks failed, were set aside, or could not run.
const WARNINGS: [&str; 3] = ["✗", "⏸", "The project's checks"];

#[derive(Default)]
pub struct TurnAuditor {
    /// By session: the source files that its changes count from, and whether a Stop has been allowed on them.
    baselines: HashMap<&'static str, (Files, bool)>,
}

fn sources(world: &World) -> Files {
    let mut files = world.files().clone();
    files.retain(|path, _| path.ends_with(".rs"));
    files
}

impl TurnAuditor {
    pub fn prompted(&mut self, world: &World) {
        if self.baselines.get(world.session.unwrap()).is_none_or(|(_, is_judged)| *is_judged) {
            self.count_from_here(world, false);
        }
    }

    pub fn stopped(&mut self, world: &World, decision: &Decision) {
        if decision.blocks() {
            return;
        }
        let files = sources(world);
        let has_changed = self.baselines.get(world.session.unwrap()).is_some_and(|(before, _)| *before != files);
        let has_tests = world.settings.checks.contains(&Tool::Tests.declaration());
        if has_changed && has_tests && !Tool::Tests.passes(&files, &[]) {
            let told = decision.messages.join("\n");
            assert!(
                WARNINGS.iter().any(|warning| told.contains(warning)),
                "a turn broke the tests, and ended with {told:?}"
            );
            let is_pass_here = |line: &str| line.contains('✓') && !line.contains("in the work tree");
            assert!(!told.lines().any(is_pass_here), "a turn broke the tests, and ended with {told:?}");
        }
        self.count_from_here(world, true);
    }

    fn count_from_here(&mut self, world: &World, is_judged: bool) {
        let session = world.session.unwrap();
        // With no checks or no git there is no snapshot to count from.
        if world.settings.checks.is_empty() || world.repository.is_broken {
            self.baselines.remove(session);
        } else {
            self.baselines.insert(session, (sources(world), is_judged));
        }
    }
}
