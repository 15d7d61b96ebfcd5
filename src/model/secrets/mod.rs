//! Keeping secrets out of everything that is stored or shown.
//!
//! There are no regular expressions, as the hook would have to compile them on every start. The time is linear: each
//! rule looks a bounded way ahead, or else the scan goes on from where the rule stopped.

mod assignments;
mod commands;
mod escapes;
mod names;
mod private_keys;
mod records;
mod shapes;
mod word;

use std::borrow::Cow;
use std::ops::Range;

use commands::PasswordOption;
pub use commands::mask_arguments;
pub use names::is_secret_name;
pub use records::{mask_imported_run, mask_json, mask_responses, mask_run};

pub const MASK: &str = "[masked]";

#[derive(Clone, Copy, PartialEq)]
enum TextKind {
    Text,
    /// Of a check, step or task.
    Name,
}

/// The text with each recognisable secret replaced by [`MASK`]. One that held a secret also loses its colour codes.
pub fn mask(text: &str) -> Cow<'_, str> {
    mask_as(text, TextKind::Text)
}

/// [`mask`] for the name of a check, step or task, where `--token support` and `secret: scan` are plain words.
pub fn mask_name(name: &str) -> Cow<'_, str> {
    mask_as(name, TextKind::Name)
}

/// `mask` for text that may not have been given.
pub fn mask_given(text: Option<&str>) -> Option<String> {
    text.map(|text| mask(text).into_owned())
}

fn mask_as(text: &str, kind: TextKind) -> Cow<'_, str> {
    let masked = match escapes::remove_colours(text) {
        Some(plain) => replace_secrets(&plain.text, &plain.gaps, kind),
        None => replace_secrets(text, &[], kind),
    };
    masked.map_or(Cow::Borrowed(text), Cow::Owned)
}

/// `None` if there is no secret. A token can also start inside a word, at one of the `gaps` that colour codes left.
fn replace_secrets(text: &str, gaps: &[usize], kind: TextKind) -> Option<String> {
    let bytes = text.as_bytes();
    let mut scanner = Scanner { text, kind, password_option: None };
    let mut gaps = gaps.iter().copied().peekable();
    let mut masked = String::new();
    let mut copied = 0;
    let mut at = 0;
    while at < bytes.len() {
        let word_end = at + run_length(&bytes[at..], |byte| byte.is_ascii_alphanumeric());
        let next = escapes::escape_length(bytes, at).map_or(word_end.max(at + 1), |length| at + length);
        let secret = scanner.secret_from(at..word_end).or_else(|| {
            let passed = std::iter::from_fn(|| gaps.next_if(|gap| *gap < next));
            passed.filter(|gap| *gap > at).find_map(|gap| shapes::token(text, gap))
        });
        at = next;
        if let Some(secret) = secret {
            masked.extend([&text[copied..secret.start], MASK]);
            copied = secret.end;
            at = secret.end;
        }
    }
    (copied > 0).then(|| masked + &text[copied..])
}

struct Scanner<'a> {
    text: &'a str,
    kind: TextKind,
    /// That of the command that is being read.
    password_option: Option<&'static PasswordOption>,
}

impl Scanner<'_> {
    /// The secret that a run of letters and digits is, or introduces. At any other byte the run is empty.
    fn secret_from(&mut self, word: Range<usize>) -> Option<Range<usize>> {
        let text = self.text;
        let at = word.start;
        match text.as_bytes()[at] {
            b':' => shapes::url_credentials(text, at),
            b'-' => {
                private_keys::find(text, at).or_else(|| commands::user_option(text, at)).or_else(|| self.password(at))
            }
            b'\n' if text[..at].ends_with('\\') => None,
            b'\n' | b';' | b'|' | b'&' => {
                self.password_option = None;
                None
            }
            _ if word.is_empty() => None,
            _ => {
                self.password_option = PasswordOption::of_program(&text[at..]).or(self.password_option);
                shapes::token(text, at).or_else(|| assignments::value(text, word, self.kind))
            }
        }
    }

    fn password(&mut self, at: usize) -> Option<Range<usize>> {
        let word = self.password_option?.value(self.text, at)?;
        // A later `-p` is another program's, as in `sshpass -p … ssh -p 22`.
        self.password_option = None;
        word.secret().filter(|_| self.kind == TextKind::Text || word.is_opaque())
    }
}

fn run_length(bytes: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|byte| !belongs(*byte)).unwrap_or(bytes.len())
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn after_blanks(text: &str, at: usize) -> usize {
    at + run_length(&text.as_bytes()[at..], |byte| byte == b' ' || byte == b'\t')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SECRETS: &[(&str, &str)] = &[
        ("password=hunter2 next", "password=[masked] next"),
        ("PGPASSWORD=swordfish psql", "PGPASSWORD=[masked] psql"),
        ("DB_PASS='two words' run", "DB_PASS='[masked]' run"),
        ("export AWS_SECRET_ACCESS_KEY=abc/def+ghi", "export AWS_SECRET_ACCESS_KEY=[masked]"),
        ("deploy --token x --force", "deploy --token [masked] --force"),
        ("deploy --api-key=abc", "deploy --api-key=[masked]"),
        ("deploy --db-password \"a b\"", "deploy --db-password \"[masked]\""),
        (r#"{"clientSecret": "a\"b", "n": 1}"#, r#"{"clientSecret": "[masked]", "n": 1}"#),
        ("apiKey = 'plain'", "apiKey = '[masked]'"),
        ("db:\n  password: swordfish\n", "db:\n  password: [masked]\n"),
        ("login failed, password: hunter2", "login failed, password: [masked]"),
        ("GET /x?access_token=abc&page=2", "GET /x?access_token=[masked]&page=2"),
        ("-H 'Authorization: Bearer abc' -v", "-H 'Authorization: Bearer [masked]' -v"),
        ("authorization: Basic dXNlcjpwYXNz", "authorization: Basic [masked]"),
        ("X-Api-Key: abcdef", "X-Api-Key: [masked]"),
        ("sent Bearer 0a1b2c3d4e5f6a7b8c9d", "sent Bearer [masked]"),
        ("Cookie: sid=abc; theme=dark\nnext", "Cookie: [masked]\nnext"),
        ("curl -u admin:swordfish host", "curl -u admin:[masked] host"),
        ("postgres://app:p@ss@db:5432/x", "postgres://app:[masked]@db:5432/x"),
        ("redis://:swordfish@cache", "redis://:[masked]@cache"),
        ("a\n-----BEGIN RSA PRIVATE KEY-----\nAAAA\n-----END RSA PRIVATE KEY-----\nb", "a\n[masked]\nb"),
        ("-----BEGIN PRIVATE KEY-----\nMIIExampleExample0\n1 test failed", "[masked]\n1 test failed"),
        (r#""-----BEGIN PRIVATE KEY-----\nMIIExampleExample0\nAA==\n-----END PRIVATE KEY-----\n""#, r#""[masked]\n""#),
        ("------BEGIN EC PRIVATE KEY-----\n-MIIExampleExample0\n------END EC PRIVATE KEY-----", "-[masked]"),
        ("git clone https://0a1b2c@example.com/x", "git clone https://[masked]@example.com/x"),
        ("https://0a1b2c:x-oauth-basic@example.com", "https://[masked]:x-oauth-basic@example.com"),
        ("Server=db;Uid=sa;Pwd=swordfish;Port=1", "Server=db;Uid=sa;Pwd=[masked];Port=1"),
        ("UID=sa;PWD=swordfish;", "UID=sa;PWD=[masked];"),
        ("DB_PASSWORD_PROD=swordfish", "DB_PASSWORD_PROD=[masked]"),
        ("run --password=a&b;c && next", "run --password=[masked] && next"),
        ("run -e 'DB_PASSWORD=two words' image", "run -e 'DB_PASSWORD=[masked]' image"),
        (r"sh -c 'PGPASSWORD='\''abc'\'' psql'", r"sh -c 'PGPASSWORD='\''[masked]'\'' psql'"),
        ("[db]\npassword = swordfish\n", "[db]\npassword = [masked]\n"),
        ("PASSWORD=fish(es)", "PASSWORD=[masked]"),
        ("mysql -p'two words' shop", "mysql -p'[masked]' shop"),
        (r#"{"log":"up\nDB_PASS=abc"}"#, r#"{"log":"up\nDB_PASS=[masked]"}"#),
        (r#"{"log":"{\"token\":\"abc\"}"}"#, r#"{"log":"{\"token\":\"[masked]\"}"}"#),
        ("\x1b[34m\"password\"\x1b[0m: \x1b[0;32m\"abc\"\x1b[0m", "\"password\": \"[masked]\""),
    ];

    const ORDINARY: &[&str] = &[
        "Add password: validation",
        "Fix token: refresh it when it expires",
        "Add a --token flag and a --password option",
        "Authorization: check the roles first",
        "Use Bearer authentication",
        "tokens=1200 max_tokens=5 tests_pass=true PWD=/home",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "run 7f3a9c21-0b1c-4d2e-8f3a-1234567890ab",
        "deploy --token $TOKEN --password \"${PASSWORD}\"",
        "task-runner-for-the-long-running-jobs and sk-learn-compatible-estimator-interface",
        "https://example.com:8080/a@b ssh://git@example.com/x",
        "SyntaxError: Unexpected token: }",
        "if password == other, token => next, Token::Comma",
        "src/token.rs:12:5 src/auth/token:12",
        "const token = request.headers.get(name);",
        "docker run -u 1000:1000 image",
        "naïve 日本語 password",
        "token = get_token(user)",
        "    password = os.environ[\"DB_PASSWORD\"]",
        "token = await fetchToken();",
        "api_key = settings.STRIPE_API_KEY_FOR_TESTS",
        "token = new_token",
        "    token = Name.Builtin",
        "    next_token=next_token",
        "def read(self, start_token: Token, token=None):",
        "login(user, password=password, token=make_token(user))",
        "fn login(api_key: Option<String>, db_password: &str)",
        "  access_token: string;",
        "test_invalid_token: expected 401",
        "test_invalid_token: FAILED",
        "refresh_token: AuthenticationFailedError: no session",
        "Fix refresh_token: rotate it on use",
        "npm run secret:scan",
        "expected -----BEGIN PRIVATE KEY-----\nFAILED\ntests/test_keys.py:12: AssertionError",
        "HEAD = '-----BEGIN PRIVATE KEY-----'\nassert parse(HEAD) == 1\nFOOT = '-----END PRIVATE KEY-----'",
        "docker run --name mysql -p3306:3306 image; docker login; mkdir -p out",
        "https://example.com?to=a@example.com",
        "\x1b[31mfailed\x1b[0m",
    ];

    #[test]
    fn secrets_are_masked_and_their_surroundings_kept() {
        for (text, expected) in SECRETS {
            assert_eq!(mask(text), *expected);
        }
    }

    #[test]
    fn ordinary_text_survives() {
        for text in ORDINARY {
            assert_eq!(mask(text), *text);
        }
    }

    #[test]
    fn a_long_secret_is_masked_whole_and_a_long_run_of_names_is_got_through() {
        assert_eq!(mask(&format!("token='{}' next", "é ".repeat(500))), "token='[masked]' next");
        // Each would take minutes if a rule read on to the end of the text and then found nothing.
        for piece in ["cookie:", "token:${", "token:(", "a_", "A_", "a\x1b[m", "-----BEGIN PRIVATE KEY-----", "-u "] {
            let text = piece.repeat(20_000);
            assert_eq!(mask(&text), text);
        }
    }

    #[test]
    fn a_token_is_found_after_any_escape_or_colour_code() {
        let token = format!("ghp_{}", "Example0".repeat(4));
        for escape in [r"a\n", r"\t", r"\u0022", r"\x20", "%3D", "KEY_"] {
            assert_eq!(mask(&format!("{escape}{token}")), format!("{escape}{MASK}"));
        }
        for code in ["\x1b[31m", "\x1b[1;38;5;9m", "\x1b(B\x1b[m", "\u{fffd}[0m", r"\u001b[31m", r"\033[1m"] {
            assert_eq!(mask(&format!("error{code}{token}")), format!("error{MASK}"));
            assert_eq!(mask(&token.replace('_', &format!("_{code}"))), MASK);
        }
    }

    #[test]
    fn a_name_loses_only_what_looks_like_a_secret() {
        for name in ["secret: scan", "check-token: expiry", "Add --password support", "Use Authorization: Basic auth"] {
            assert_eq!(mask_name(name), name);
        }
        assert_eq!(mask_name("Log in with --password hunter22"), "Log in with --password [masked]");
        assert_eq!(mask_name("Set DB_PASSWORD=swordfish"), "Set DB_PASSWORD=[masked]");
    }

    /// Pieces of the samples, cut anywhere and joined.
    fn sample_mixture() -> impl Strategy<Value = String> {
        let samples: Vec<_> = SECRETS.iter().map(|(text, _)| *text).chain(ORDINARY.iter().copied()).collect();
        let piece = (select(samples), prop_oneof![Just(0), 0..16usize], 1..80usize, select(&["", " ", "\n"][..]))
            .prop_map(|(sample, skip, take, end)| sample.chars().skip(skip).take(take).collect::<String>() + end);
        prop::collection::vec(piece, 1..4).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn masking_twice_changes_nothing_more(text in sample_mixture()) {
            let once = mask(&text);
            prop_assert_eq!(&mask(&once), &once);
            prop_assert_eq!(&mask_name(&once), &once);
        }

        #[test]
        fn a_token_is_masked_whatever_stands_around_it(before in sample_mixture(), after in any::<String>()) {
            let text = format!("{before} ghp_{} {after}", "Example9".repeat(4));
            prop_assert!(!mask(&text).contains("Example9"));
        }

        #[test]
        fn any_value_of_a_secret_argument_is_masked_whole(value in any::<String>()) {
            let arguments = ["run".to_owned(), format!("--password=x{value}"), "--token".to_owned(), format!("x{value}")];
            prop_assert_eq!(mask_arguments(&arguments), ["run", "--password=[masked]", "--token", MASK]);
        }
    }
}
