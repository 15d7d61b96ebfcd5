//! One short story for each of the main rules.

mod gates;
mod order;
mod ownership;
mod stop;
mod success;
mod tasks;
mod transitions;
mod turns;
mod unchecked;

use super::world::World;
use super::world::tools::Tool::{Coverage, Format, Lint, Red, Tests};
use super::world::tools::{BUG, FINE, SMELL};
use crate::engine::transition::Action;
use crate::model::event::EventKind;
use crate::model::run::RunStatus;
use crate::model::run::StepStatus::{Completed, Failed, InProgress};
use crate::model::time::Millis;

impl World {
    /// Why the newest run has its status.
    fn reason(&self) -> &str {
        self.last().run.reason.as_deref().unwrap_or_default()
    }

    /// How often an agent that does nothing but stop is sent back.
    fn blocks_in_a_row(&mut self) -> usize {
        (0..1000).take_while(|_| self.stop().blocks()).count()
    }

    /// What the person reads about a Stop, which must be allowed.
    #[track_caller]
    fn allowed_stop(&mut self) -> String {
        let decision = self.stop();
        assert!(!decision.blocks(), "{decision:?}");
        decision.messages.join("\n")
    }

    /// The checks that have run since this was last asked.
    fn take_executed(&mut self) -> Vec<String> {
        std::mem::take(&mut self.executed)
    }
}
