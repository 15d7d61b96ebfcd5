use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitCode};

use super::RunChoice;
use crate::app::Tracker;
use crate::cli::environment::raw_variable;
use crate::cli::remark;
use crate::engine::steps::Transition;
use crate::engine::transition::{Action, COMMAND, EXIT_CODE, Notes};
use crate::error::Result;
use crate::model::metadata;
use crate::model::run::{Evidence, Severity, StepError};
use crate::model::secrets::{mask, mask_arguments, mask_name};
use crate::model::text::{shell_word, shorten};
use crate::os::{self, Ending, SignalGuard};

/// Run a command as a step, and exit as it does
///
/// With no open run that has the step, it is recorded as a one-step run of the pipeline `exec`.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pipeline exec verification -- cargo test")]
pub struct Exec {
    /// The step's name
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    step: String,
    /// Attach a value; numbers and true/false keep their type
    #[arg(long, value_name = "KEY=VALUE")]
    meta: Vec<String>,
    #[command(flatten)]
    run: RunChoice,
    /// The program and its arguments; no shell is involved
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Exec {
    pub fn run(&self, tracker: &mut Tracker) -> Result<ExitCode> {
        let arguments: Vec<_> = self.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let words: Vec<_> = mask_arguments(&arguments).iter().map(|word| shell_word(word).into_owned()).collect();
        let step = mask_name(&self.step);
        let mut notes = Notes { metadata: metadata::parse(None, &self.meta)?, ..Notes::default() };
        notes.metadata.insert(COMMAND.to_owned(), shorten(&words.join(" "), 1000).into());
        // Held until the ending is on record: `timeout` signals us twice, and the second may come after the command's end.
        let signals = SignalGuard::hold();
        let run = tracker.begin_exec(self.run.id().as_deref(), &step, &notes)?.to_string();
        tracker.close();

        let mut command = Command::new(os::program_to_start(&self.command[0], raw_variable));
        command.args(&self.command[1..]);
        let ending = os::run_passing_signals(command, &signals);
        let (status, failure) = match &ending {
            Ok(Ending::Exited(0)) => (0, None),
            Ok(Ending::Exited(code)) => (*code, Some((format!("EXIT_{code}"), format!("exited with status {code}")))),
            Ok(Ending::Signalled(signal)) => {
                (128 + signal, Some((format!("SIGNAL_{signal}"), format!("was ended by signal {signal}"))))
            }
            // The statuses that a shell gives.
            Err(error) => (
                if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 },
                Some(("NOT_RUN".to_owned(), format!("could not be run: {error}"))),
            ),
        };
        notes.metadata.insert(EXIT_CODE.to_owned(), status.into());
        notes.errors.extend(failure.map(|(code, what)| StepError {
            message: mask(&format!("{} {what}", words[0])).into_owned(),
            code: Some(code),
            severity: Severity::Error,
        }));
        if ending.is_err() {
            notes.errors.iter().for_each(|error| remark(format_args!("error: {}", error.message)));
        }

        let action = if status == 0 { Action::Complete } else { Action::Fail };
        let recorded =
            tracker.transition(Some(&run), &Transition { step: &step, action, evidence: Evidence::Executed, notes });
        match recorded.and_then(|moved| super::step::announce(&moved)) {
            Err(error) if status == 0 => return Err(error),
            Err(error) => remark(format_args!("error: {error}")),
            Ok(()) => {}
        }
        if let Ok(Ending::Signalled(signal)) = ending {
            tracker.close();
            os::die_by(signal);
        }
        Ok(os::exit_code(status))
    }
}
