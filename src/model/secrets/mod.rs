//! Keeping secrets out of everything that is stored or shown.
//!
//! One pass over the text and no regular expressions: the hook masks every title of a long task list.

mod assignments;
mod shapes;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

pub use assignments::is_secret_name;

pub const MASK: &str = "[masked]";

/// The text with each recognisable secret replaced by [`MASK`]. Masking twice changes nothing more.
pub fn mask(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let (mut masked, mut copied, mut at) = (String::new(), 0, 0);
    while at < bytes.len() {
        if let Some(secret) = secret_from(text, at) {
            masked.push_str(&text[copied..secret.start]);
            masked.push_str(MASK);
            (copied, at) = (secret.end, secret.end);
        } else {
            at += run_length(&bytes[at..], |byte| byte.is_ascii_alphanumeric()).max(1);
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(masked + &text[copied..]) }
}

/// `mask` for text that may not have been given.
pub fn mask_given(text: Option<&str>) -> Option<String> {
    text.map(|text| mask(text).into_owned())
}

/// Masks every key and string, and whatever stands under a key such as `password`.
pub fn mask_json(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(masked) = mask(text) {
                *text = masked;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask_json),
        Value::Object(fields) => {
            for (key, field) in fields.iter_mut() {
                // `input_token: 1200` is a count, while `password: 123456` is a password.
                let is_count = field.is_number() && key.to_ascii_lowercase().ends_with("token");
                if is_secret_name(key) && !is_count { hide(field) } else { mask_json(field) }
            }
            if fields.keys().any(|key| matches!(mask(key), Cow::Owned(_))) {
                *fields = std::mem::take(fields).into_iter().map(|(key, field)| (mask(&key).into(), field)).collect();
            }
        }
        _ => {}
    }
}

fn hide(value: &mut Value) {
    match value {
        Value::Null | Value::Bool(_) => {}
        Value::String(text) if text.is_empty() => {}
        _ => *value = MASK.into(),
    }
}

/// The secret that whatever starts at `at` is, or introduces.
fn secret_from(text: &str, at: usize) -> Option<Range<usize>> {
    match text.as_bytes()[at] {
        b':' => shapes::url_password(text, at),
        b'-' => shapes::private_key(text, at).or_else(|| assignments::user_option(text, at)),
        byte if byte.is_ascii_alphabetic() => shapes::token(text, at).or_else(|| assignments::value(text, at)),
        _ => None,
    }
}

fn run_length(bytes: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|byte| !belongs(*byte)).unwrap_or(bytes.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
        ("-----BEGIN PRIVATE KEY-----\nAAAA", "[masked]"),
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
        for name in ["cookie:", "token:${", "token:("] {
            assert!(!mask(&name.repeat(20_000)).is_empty());
        }
    }

    #[test]
    fn masking_twice_changes_nothing_more() {
        let pieces: Vec<_> = SECRETS.iter().map(|(text, _)| *text).chain(ORDINARY.iter().copied()).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut text = String::new();
            for _ in 0..random.usize(1..4) {
                let piece = pieces[random.usize(..pieces.len())];
                text.extend(piece.chars().skip(random.usize(..3) * random.usize(..8)).take(random.usize(1..60)));
                text.push_str(["", " ", "\n"][random.usize(..3)]);
            }
            let once = mask(&text);
            assert_eq!(mask(&once), once, "{text:?}");
        }
    }

    #[test]
    fn json_is_masked_by_key_and_by_value() {
        let mut value = json!({"tokens": 1200, "input_token": 7, "password": 123456, "has_secret": true,
            "db": {"apiKey": "abc", "notes": ["token=abc", "fine"]}});
        mask_json(&mut value);
        let expected = json!({"tokens": 1200, "input_token": 7, "password": MASK, "has_secret": true,
            "db": {"apiKey": MASK, "notes": ["token=[masked]", "fine"]}});
        assert_eq!(value, expected);
    }
}
