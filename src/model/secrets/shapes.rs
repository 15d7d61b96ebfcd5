//! Secrets that can be told by their own form.

use std::ops::Range;

use super::names::ends_with;
use super::word::is_placeholder;
use super::{MASK, run_length};

struct Shape {
    prefix: &'static str,
    /// The fewest characters after the prefix.
    least: usize,
    /// What may stand there besides letters and digits.
    also: &'static str,
    #[cfg(test)]
    sample: &'static str,
}

/// Samples leave the prefix out, so that secret scanners do not trip over this file.
macro_rules! shapes {
    ($($prefix:literal, $least:literal, $also:literal, $sample:literal;)+) => {
        const SHAPES: &[Shape] = &[$(Shape { prefix: $prefix, least: $least, also: $also, #[cfg(test)] sample: $sample }),+];
        const FIRST_LETTERS: u128 = 0 $(| 1 << $prefix.as_bytes()[0])+;
    };
}

shapes! {
    // Anthropic and OpenAI
    "sk-ant-", 8, "-_", "api03-example_example";
    "sk-", 20, "-_", "proj-Example0Example0Example0";
    // GitHub and GitLab
    "ghp_", 20, "", "Example0Example0Example0Example0Exam";
    "gho_", 20, "", "Example1Example1Example1Example1Exam";
    "ghu_", 20, "", "Example2Example2Example2Example2Exam";
    "ghs_", 20, "", "Example3Example3Example3Example3Exam";
    "ghr_", 20, "", "Example4Example4Example4Example4Exam";
    "github_pat_", 20, "_", "11EXAMPLE0_Example0Example0";
    "glpat-", 20, "-_", "Example0-Example0_Ex";
    // AWS and Google
    "AKIA", 16, "", "EXAMPLE0EXAMPLE0";
    "ASIA", 16, "", "EXAMPLE1EXAMPLE1";
    "AIza", 30, "-_", "Example0-Example0_Example0Example0E";
    "ya29.", 20, "-_.", "Example0-Example0_Example0";
    // Slack
    "xoxb-", 10, "-", "0000-0000-Example0";
    "xoxp-", 10, "-", "1111-1111-Example1";
    "xapp-", 10, "-", "1-A000-0000-example";
    "hooks.slack.com/services/", 20, "/", "T000/B000/Example0Example0";
    // Stripe and SendGrid
    "sk_live_", 16, "", "Example0Example0Example0";
    "sk_test_", 16, "", "Example1Example1Example1";
    "rk_live_", 16, "", "Example2Example2Example2";
    "whsec_", 16, "", "Example3Example3Example3";
    "SG.", 40, "-_.", "Example0Example0Exampl.Example0Example0Example0";
    // Registries
    "npm_", 30, "", "Example0Example0Example0Example0Exam";
    "pypi-", 40, "-_", "AgEExample0Example0-Example0Example0Example0";
    "hf_", 30, "", "ExampleExampleExampleExampleExampl";
    "dckr_pat_", 20, "-_", "Example0Example0-Example0";
    // JSON Web Tokens
    "eyJ", 30, "-_.", "Example0Example0.eyJExample0.Example0-Example0";
}

/// A token of a well-known service that starts at `at`.
pub(super) fn token(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = &text.as_bytes()[at..];
    if !rest.first().is_some_and(|first| first.is_ascii() && FIRST_LETTERS >> first & 1 == 1) {
        return None;
    }
    SHAPES.iter().filter(|shape| shape.prefix.as_bytes()[0] == rest[0]).find_map(|shape| {
        let tail = rest.strip_prefix(shape.prefix.as_bytes())?;
        let belongs = |byte: u8| byte.is_ascii_alphanumeric() || shape.also.as_bytes().contains(&byte);
        let head = &tail[..run_length(&tail[..tail.len().min(64)], belongs)];
        // A short prefix also starts hyphenated phrases, which have neither digits nor capitals.
        let is_phrase = shape.prefix.len() < 6
            && head.contains(&b'-')
            && !head.iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        (head.len() >= shape.least && !is_phrase).then(|| at..at + shape.prefix.len() + run_length(tail, belongs))
    })
}

/// The password or token of an address whose `://` is at `at`.
pub(super) fn url_credentials(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = text[at..].strip_prefix("://")?;
    let start = at + "://".len();
    let length = run_length(rest.as_bytes(), |byte| !byte.is_ascii_whitespace() && !b"/\"'<>".contains(&byte));
    let (account, _host) = rest[..length].rsplit_once('@')?;
    let (user, password) = account.split_once(':').unwrap_or((account, ""));
    // Over HTTP a name with no real password is a token. Elsewhere it is a name, as in `ssh://git@host`.
    let is_http = ends_with(&text[..at], "http") || ends_with(&text[..at], "https");
    if is_http && matches!(password, "" | "x-oauth-basic") {
        return (!is_placeholder(user) && !user.contains(['?', '#'])).then(|| start..start + user.len());
    }
    let is_secret = !password.is_empty() && password != MASK && !password.starts_with("${");
    is_secret.then(|| start + user.len() + 1..start + account.len())
}

#[cfg(test)]
mod tests {
    use super::super::mask;
    use super::*;

    #[test]
    fn every_shape_masks_its_sample() {
        for Shape { prefix, sample, .. } in SHAPES {
            assert_eq!(mask(&format!("with ({prefix}{sample}) here")), "with ([masked]) here", "{prefix}");
        }
    }
}
