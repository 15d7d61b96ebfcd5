//! The names of variables, options and keys that hold secrets.

const SECRETS: &str = "password passwd passphrase secret token credential credentials authorization _pwd db_pass";
/// These are ordinary words too, so they count only in capitals.
const SECRET_VARIABLES: &str = "_KEY _PASS _AUTH _PAT";
const KINDS_OF_KEY: &str = "api access private secret signing encryption auth license master account";
/// Words that say which of several secrets it is, as in `password_prod`.
const QUALIFIERS: &str = "prod production staging stage dev development test live ci local old new value base b64 \
    base64 confirm confirmation";
/// Words that make it a fact about a secret, as in `PASSWORD_FILE`.
const ATTRIBUTES: &str = "file path dir url uri endpoint host port sock name id type length len size count limit min \
    max ttl expiry expires expiration lifetime timeout header prefix field enabled required policy method mode \
    provider helper store budget usage used error user username algorithm format";

pub(super) fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

pub(super) fn ends_with(name: &str, suffix: &str) -> bool {
    let start = name.len().checked_sub(suffix.len());
    start.is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(suffix.as_bytes()))
}

fn ends_with_any(name: &str, list: &str) -> bool {
    list.split(' ').any(|suffix| ends_with(name, suffix))
}

/// Whether it is spelled as environment variables are.
pub(super) fn is_variable(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// Whether a variable, option or key of this name holds a secret: `apiKey` and `DB_PASSWORD_PROD` do, while `tokens`
/// and `PASSWORD_FILE` do not.
pub fn is_secret_name(name: &str) -> bool {
    let is_variable = is_variable(name);
    let mut rest = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    if ends_in_secret(rest) || (is_variable && ends_with_any(rest, SECRET_VARIABLES)) {
        return true;
    }
    rest = name;
    while let Some((start, last)) = split_last_word(rest) {
        let is_qualifier = is_one_of(last, QUALIFIERS) || last.bytes().all(|byte| byte.is_ascii_digit());
        if !is_qualifier && (!is_variable || is_one_of(last, ATTRIBUTES)) {
            return false;
        }
        if ends_in_secret(start) || (is_variable && is_qualifier && ends_with_any(start, SECRET_VARIABLES)) {
            return true;
        }
        rest = start;
    }
    false
}

/// As [`is_secret_name`], and also `Pwd`, which is a password in a connection string and a directory in a shell.
pub(super) fn holds_secret(name: &str, value: &str) -> bool {
    is_secret_name(name) || (name.eq_ignore_ascii_case("pwd") && !value.starts_with(['/', '~', '.']))
}

fn ends_in_secret(name: &str) -> bool {
    if ends_with(name, "key") {
        let kind = name[..name.len() - "key".len()].trim_end_matches(['_', '-', '.']);
        return ends_with_any(kind, KINDS_OF_KEY);
    }
    ends_with_any(name, SECRETS)
}

/// Splits `db_password` or `dbPassword` after `db`.
fn split_last_word(name: &str) -> Option<(&str, &str)> {
    let bytes = name.as_bytes();
    (1..bytes.len()).rev().find_map(|at| match (bytes[at - 1], bytes[at]) {
        (_, b'_' | b'-') => Some((&name[..at], &name[at + 1..])),
        (b'a'..=b'z', b'A'..=b'Z') => Some(name.split_at(at)),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_judged_by_all_of_its_words() {
        let secret = "apiKey DB_PASS STRIPE_KEY_LIVE DB_PASSWORD_PROD GITHUB_TOKEN_ACME API_KEY_2 password2 db_pwd \
            dbPasswordProd secret_key_base --password-old";
        for name in secret.split(' ') {
            assert!(is_secret_name(name), "{name}");
        }
        let ordinary = "tokens key PWD OLDPWD tests_pass PASSWORD_FILE PASSWORD_MIN_LENGTH TOKEN_URL_PROD token_count \
            SSH_AUTH_SOCK --password-stdin test_token_expires";
        for name in ordinary.split(' ') {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
