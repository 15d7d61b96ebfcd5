//! `/approve STEP`. The hook records the decision before the model sees the prompt, so the model has no part in it.
//!
//! The agent can schedule such a prompt for itself, but the client does not expand that one, so it never gets here.

use super::{Call, Reply, run_tasks};
use crate::app::Tracker;
use crate::engine::approvals::Ruling;
use crate::error::{Error, Result};
use crate::model::secrets::{mask_given, mask_name};
use crate::model::text::shorten;

const SKILL: &str = "approve";
const REJECT: &str = "--reject";
const REASON: &str = "--reason";

pub fn is_ours(name: &str, tracker: &Tracker, call: &Call) -> Result<bool> {
    run_tasks::is_our_skill(SKILL, "`pipeline approve", name, tracker, call)
}

/// A refusal blocks the prompt, so that the agent is never told of an approval that was not recorded.
pub fn typed(tracker: &mut Tracker, call: &Call) -> Reply {
    record(tracker, call).unwrap_or_else(|error| Reply::block(&format!("/{SKILL} recorded nothing: {error}")))
}

fn record(tracker: &mut Tracker, call: &Call) -> Result<Reply> {
    if !call.is_from_a_person {
        return Err(Error::new("nobody attends this session").hint("a person can run `pipeline approve` in a terminal"));
    }
    let moved = tracker.approve_in_session(&ruling(call.payload.skill_arguments())?)?;
    if let Some(obstacle) = &moved.obstacle {
        return Err(obstacle.error(&moved.live, moved.position));
    }
    let outcome = moved.outcome();
    let failures = moved.failures.iter().map(|failure| {
        let output = failure.verdict.explain();
        format!("Checks failed for {}:\n{}", failure.subject(&moved.live.run), shorten(&output, 5000))
    });
    let lines: Vec<_> = [outcome.clone()].into_iter().chain(failures).chain(moved.next.clone()).collect();
    Ok(Reply::context("UserPromptExpansion", &lines.join("\n")).telling(&outcome))
}

/// `[STEP] [--reject] [--reason TEXT]`, as a person types it: a name may have spaces, and nothing needs quotes.
fn ruling(arguments: &str) -> Result<Ruling> {
    let (before, reason) = arguments.split_once(REASON).unwrap_or((arguments, ""));
    let reason = reason.trim_start_matches('=');
    let is_rejection = [before, reason].iter().any(|part| part.split_whitespace().any(|word| word == REJECT));
    let text = |part: &str| {
        let words: Vec<_> = part.split_whitespace().filter(|word| *word != REJECT).collect();
        Some(words.join(" ").trim_matches(['"', '\'']).to_owned()).filter(|text| !text.is_empty())
    };
    // A mistyped rejection must not approve.
    let is_slip = |word: &&str| word.starts_with(['-', '—', '–']) && word.chars().any(char::is_alphabetic);
    if let Some(word) =
        arguments.split_whitespace().filter(is_slip).find(|word| *word != REJECT && !word.starts_with(REASON))
    {
        return Err(Error::new(format!("there is no option {word}"))
            .hint(format!("type /{SKILL} STEP, with {REJECT} to reject and {REASON} TEXT to say why")));
    }
    Ok(Ruling {
        step: text(before).map(|step| mask_name(&step).into_owned()),
        is_rejection,
        reason: mask_given(text(reason).as_deref()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_read_as_people_type_them() {
        for (typed, step, is_rejection, reason) in [
            ("", None, false, None),
            (" sign-off ", Some("sign-off"), false, None),
            ("legal review --reject", Some("legal review"), true, None),
            ("--reject 'legal review' --reason=\"no tests\"", Some("legal review"), true, Some("no tests")),
            ("sign-off --reason not yet - sorry --reject", Some("sign-off"), true, Some("not yet - sorry")),
        ] {
            let found = ruling(typed).unwrap();
            assert_eq!(
                (found.step.as_deref(), found.is_rejection, found.reason.as_deref()),
                (step, is_rejection, reason)
            );
        }
        for slip in ["sign-off --rejcet", "sign-off --reason no —reject", "-r"] {
            assert!(ruling(slip).is_err(), "{slip}");
        }
    }
}
