//! Starting a run of a pipeline.

use super::{Ledger, Tracker};
use crate::error::Result;
use crate::model::control::{Control, Role, Tracked};
use crate::model::run::{Run, RunKind, Step};
use crate::model::secrets::mask_given;

/// What `start` was told, besides what to run.
#[derive(Debug, Clone, Default)]
pub struct Start {
    pub project_type: Option<String>,
    pub label: Option<String>,
    pub looping: bool,
}

pub struct Started {
    pub tracked: Tracked,
    /// It is an open run that was carried on, not a new one.
    pub adopted: bool,
    pub remarks: Vec<String>,
}

impl Start {
    pub(super) fn label(&self, run: &mut Run) {
        run.project_type = mask_given(self.project_type.as_deref());
        run.label = mask_given(self.label.as_deref()).or(run.label.take());
    }
}

impl Tracker {
    pub fn start(&self, name: &str, start: &Start) -> Result<Started> {
        let site = self.here()?;
        let pipeline = site.settings.pipeline(name)?;
        let id = Ledger::new_id();
        self.update(|ledger| {
            let (stamp, caller) = (ledger.stamp(), ledger.caller());
            let mut remarks = Vec::new();
            let hand_written = ledger.take_over_file()?;
            if let Some(slot) = hand_written {
                ledger[slot].control.reported = true;
                ledger[slot].supersede(&id.short(), stamp);
                remarks.push(format!(
                    "The hand-written current-run file was recorded as run {}.",
                    ledger[slot].run.run_id.short()
                ));
            }
            for slot in ledger.open(|owner, control| owner == caller && control.role == Role::Pipeline)? {
                if ledger[slot].run.pipeline == name && ledger.site(slot)?.project == site.project {
                    ledger[slot].supersede(&id.short(), stamp);
                    remarks.push(format!(
                        "The earlier run {} is {}.",
                        ledger[slot].run.run_id.short(),
                        ledger[slot].run.condition()
                    ));
                }
            }

            let steps = pipeline.steps.iter().map(|step| Step::pending(&step.name, step.optional)).collect();
            let mut run = Run::begin(id, RunKind::Steps, name, steps, stamp);
            start.label(&mut run);
            let slot = ledger.add(run, Control { looping: start.looping || pipeline.looping, ..Control::default() });
            ledger.survey_gates(slot)?;
            remarks.extend(ledger.next_action(slot)?);
            Ok(Started { tracked: ledger[slot].clone(), adopted: false, remarks })
        })
    }
}
