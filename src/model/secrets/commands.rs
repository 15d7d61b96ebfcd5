//! Secrets on a command line.

use std::ops::Range;

use super::names::{holds_secret, is_one_of, is_secret_name};
use super::word::{Word, is_placeholder};
use super::{MASK, after_blanks, is_name_byte, mask};

/// A short option that takes a password in some programs, and means something else in others.
pub(super) struct PasswordOption {
    /// The words, of which one must come earlier in the command.
    after: &'static [&'static str],
    option: &'static str,
    /// Whether the password can be the next word. It can always be joined to the option.
    takes_next_word: bool,
    /// A command with the password `swordfish`.
    #[cfg_attr(not(test), expect(dead_code))]
    sample: &'static str,
}

const PASSWORD_OPTIONS: &[PasswordOption] = &[
    PasswordOption {
        after: &["mysql", "mysqldump", "mysqladmin", "mysqlimport", "mysqlcheck", "mariadb"],
        option: "-p",
        takes_next_word: false,
        sample: "/usr/bin/mysql -u root -pswordfish shop",
    },
    PasswordOption {
        after: &["login", "sshpass", "mongo", "mongosh", "mongodump", "mongorestore"],
        option: "-p",
        takes_next_word: true,
        sample: "docker login -u me -p swordfish registry",
    },
    PasswordOption { after: &["redis-cli"], option: "-a", takes_next_word: true, sample: "redis-cli -a swordfish" },
    PasswordOption {
        after: &["sqlcmd", "zip", "unzip"],
        option: "-P",
        takes_next_word: true,
        sample: "sqlcmd -U sa -P swordfish",
    },
];

impl PasswordOption {
    /// The option of the program that `text` starts with.
    pub fn of_program(text: &str) -> Option<&'static Self> {
        let names_it =
            |name: &&str| text.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
        PASSWORD_OPTIONS.iter().find(|option| option.after.iter().any(names_it))
    }

    /// The word that is given to this option, if the option is at `at`.
    pub fn value<'a>(&self, text: &'a str, at: usize) -> Option<Word<'a>> {
        let rest = text[at..].strip_prefix(self.option).filter(|_| text[..at].ends_with([' ', '\'', '"']))?;
        let start = after_blanks(text, at + self.option.len());
        let word = Word::at(text, start);
        let is_joined = !rest.starts_with([' ', '\t']);
        ((is_joined || self.takes_next_word) && !is_option_or_ports(word.text())).then_some(word)
    }
}

/// In `docker run --name mysql -p3306:3306` the option is Docker's.
fn is_option_or_ports(word: &str) -> bool {
    let is_ports = word.contains(':') && word.bytes().all(|byte| byte.is_ascii_digit() || b".:".contains(&byte));
    is_ports || word.starts_with('-')
}

/// The password in `-u name:password`, as curl takes it.
pub(super) fn user_option(text: &str, at: usize) -> Option<Range<usize>> {
    let option = ["-u ", "--user ", "--user="].into_iter().find(|option| text[at..].starts_with(option))?;
    let word = Word::at(text, at + option.len());
    word.without_first(password_start(word.text())?).secret()
}

fn password_start(account: &str) -> Option<usize> {
    let (user, password) = account.split_once(':')?;
    // Containers take `-u 1000:1000`, `date -u +%H:%M` a format, and many tools an address.
    let is_other = user.starts_with(|c: char| !c.is_ascii_alphabetic()) || password.starts_with("//");
    (!is_other).then_some(user.len() + 1)
}

/// A command's arguments, masked. Here it is known where each value ends, whatever blanks and quotes it holds.
pub fn mask_arguments(arguments: &[String]) -> Vec<String> {
    let mut masked = Vec::new();
    let mut password_option = None;
    let mut is_shell = false;
    let mut previous = "";
    for argument in arguments {
        let is_script = is_shell && previous.starts_with('-') && previous.ends_with('c');
        let start = secret_start(previous, argument, &mut password_option);
        masked.push(match start.filter(|start| !is_script && !is_placeholder(&argument[*start..])) {
            Some(start) => format!("{}{MASK}", mask(&argument[..start])),
            None => mask(argument).into_owned(),
        });
        let program = argument.rsplit('/').next().unwrap_or(argument);
        password_option = PasswordOption::of_program(program).or(password_option);
        is_shell |= is_one_of(program, "sh bash dash zsh ksh");
        previous = argument;
    }
    masked
}

/// Where the secret starts that takes up the rest of an argument.
fn secret_start(previous: &str, argument: &str, password_option: &mut Option<&PasswordOption>) -> Option<usize> {
    if let Some(&PasswordOption { option, takes_next_word, .. }) = *password_option {
        let start = match argument.strip_prefix(option) {
            Some(joined) if !joined.is_empty() => Some(option.len()),
            _ => (takes_next_word && previous == option).then_some(0),
        };
        if start.is_some_and(|start| !is_option_or_ports(&argument[start..])) {
            *password_option = None;
            return start;
        }
    }
    let is_name = |name: &str| name.bytes().all(|byte| is_name_byte(byte) || byte == b'.');
    if previous.starts_with('-') && is_name(previous) && is_secret_name(previous) && !argument.starts_with("--") {
        return Some(0);
    }
    if matches!(previous, "-u" | "--user") {
        return password_start(argument);
    }
    // The second name is for `--env=DB_PASSWORD=…`.
    let mut start = 0;
    for name in argument.split_inclusive('=').take(2) {
        start += name.len();
        let name = name.strip_suffix('=').filter(|name| is_name(name))?;
        if holds_secret(name, &argument[start..]) {
            return Some(start);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(arguments: &str, separator: &str) -> String {
        let arguments: Vec<_> = arguments.split(separator).map(str::to_owned).collect();
        mask_arguments(&arguments).join(separator)
    }

    #[test]
    fn every_password_option_masks_its_sample() {
        for PasswordOption { sample, .. } in PASSWORD_OPTIONS {
            let expected = sample.replace("swordfish", MASK);
            assert_eq!(mask(sample), expected);
            assert_eq!(masked(sample, " "), expected);
        }
    }

    #[test]
    fn an_argument_is_masked_to_its_end() {
        for (arguments, expected) in [
            ("sh|-c|PGPASSWORD='abc123' psql", "sh|-c|PGPASSWORD='[masked]' psql"),
            ("bash|-lc|PGPASSWORD=abc psql", "bash|-lc|PGPASSWORD=[masked] psql"),
            ("deploy|--password=a&b=c|now", "deploy|--password=[masked]|now"),
            ("env|DB_PASSWORD=two words|run", "env|DB_PASSWORD=[masked]|run"),
            ("deploy|--token|it's the one|now", "deploy|--token|[masked]|now"),
            ("docker|run|--env=API_KEY=a b", "docker|run|--env=API_KEY=[masked]"),
            ("curl|-u|admin:two words", "curl|-u|admin:[masked]"),
            ("sshpass|-p|a b|ssh|-p|22", "sshpass|-p|[masked]|ssh|-p|22"),
            ("mysql|-p|shop", "mysql|-p|shop"),
            ("mkdir|-p|out", "mkdir|-p|out"),
        ] {
            assert_eq!(masked(arguments, "|"), expected);
        }
    }
}
