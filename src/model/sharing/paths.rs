//! Taking the paths of a person's machine out of text.

use std::collections::BTreeSet;

const HIDDEN: &str = "[path]";

/// Where people's files are on any system. A text may name a directory that this machine has since lost.
const USUAL_TOP_DIRECTORIES: [&str; 12] =
    ["home", "Users", "root", "tmp", "var", "private", "mnt", "media", "Volumes", "opt", "srv", "cygdrive"];
/// The same on every machine, and common in commands.
const DEVICES: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

/// What is known of the machine's directories.
#[derive(Debug, Clone, Default)]
pub struct MachinePaths {
    /// Paths inside these become relative. The longest comes first, as one can lie in another.
    work_trees: Vec<String>,
    /// Hidden wherever they stand, even with a space in them.
    private: Vec<String>,
    /// The names in `/`. They tell `/data/x` from a route such as `/api/users`.
    top_directories: BTreeSet<String>,
}

impl MachinePaths {
    pub fn new(work_trees: Vec<String>, private: Vec<String>, top_directories: Vec<String>) -> Self {
        let drives = work_trees.iter().chain(&private).map(|path| path.trim_start_matches(r"\\?\"));
        let drives = drives.filter(|path| starts_with_drive(path)).map(|path| path[..1].to_ascii_lowercase());
        let usual: Vec<_> = USUAL_TOP_DIRECTORIES.map(str::to_owned).into_iter().chain(drives).collect();
        Self {
            work_trees: spellings(work_trees),
            private: spellings(private),
            top_directories: top_directories.into_iter().chain(usual).collect(),
        }
    }

    /// The text with each path in a work tree made relative, and each other path of the machine as `[path]`.
    pub fn hide(&self, text: &str) -> String {
        let mut shown = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            let before = &text[..text.len() - rest.len()];
            let (replacement, length) =
                self.path_at(before, rest).unwrap_or((&rest[..next.len_utf8()], next.len_utf8()));
            shown.push_str(replacement);
            rest = &rest[length..];
        }
        shown
    }

    /// If a path begins `rest`: what to show in its place, and its length.
    fn path_at(&self, before: &str, rest: &str) -> Option<(&'static str, usize)> {
        if !rest.starts_with(['/', '\\', '~']) && !starts_with_drive(rest) {
            return None;
        }
        let begins_word = may_begin_path(before);
        // `/app` is also the end of `src/app`, while `/home/dev` is hardly ever anything else.
        let is_here = |known: &&String| {
            starts_with_directory(rest, known) && (begins_word || known.matches(is_separator).count() > 1)
        };
        if let Some(tree) = self.work_trees.iter().find(is_here) {
            let has_more = rest[tree.len()..].strip_prefix(is_separator).is_some_and(|more| more.starts_with(is_name));
            return Some(if has_more { ("", tree.len() + 1) } else { (".", tree.len()) });
        }
        let known = self.private.iter().find(is_here).map(String::len);
        let known = known.or_else(|| (begins_word && self.looks_absolute(before, rest)).then_some(0))?;
        let length = known + length_of_rest(before, &rest[known..]);
        (!DEVICES.contains(&&rest[..length])).then_some((HIDDEN, length))
    }

    fn looks_absolute(&self, before: &str, rest: &str) -> bool {
        let after_name = |text: &'_ str| text.trim_start_matches(is_name).starts_with(is_separator);
        if let Some(inside) = rest.strip_prefix('/') {
            let name = inside.split(|c| !is_name(c)).next().unwrap_or_default().trim_end_matches('.');
            let is_host = before.ends_with(":/") && !before.ends_with("file:/");
            return self.top_directories.contains(name) && !is_host;
        }
        let share = rest.strip_prefix(r"\\").filter(|host| host.starts_with(is_name) || host.starts_with('?'));
        let is_share = share.is_some_and(|host| after_name(host.trim_start_matches('?')));
        starts_with_drive(rest) || is_share || rest.strip_prefix('~').is_some_and(after_name)
    }
}

/// Whether a path that should start from the top of the repository does, and stays inside it.
pub fn is_in_repository(path: &str) -> bool {
    !path.starts_with(['/', '\\']) && path.get(1..2) != Some(":") && path.split(is_separator).all(|part| part != "..")
}

/// Each directory as tools print it, longest first.
fn spellings(directories: Vec<String>) -> Vec<String> {
    let plain = directories.iter().map(|path| path.trim_start_matches(r"\\?\").trim_end_matches(is_separator));
    let mut all: Vec<_> = plain
        .filter(|path| path.contains(is_separator))
        .flat_map(|path| {
            let slashed = path.replace('\\', "/");
            let escaped = [slashed.replace(' ', "\\ "), slashed.replace(' ', "%20"), slashed.replace('/', "\\/")];
            escaped.into_iter().chain(in_git_bash(&slashed)).chain([
                path.replace('\\', r"\\"),
                path.to_owned(),
                slashed,
            ])
        })
        .collect();
    all.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
    all.dedup();
    all
}

/// Git Bash writes `D:/code` as `/d/code`.
fn in_git_bash(path: &str) -> Option<String> {
    starts_with_drive(path).then(|| format!("/{}{}", path[..1].to_ascii_lowercase(), &path[2..]))
}

fn is_separator(c: char) -> bool {
    matches!(c, '/' | '\\')
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '.' | '_' | '-')
}

fn starts_with_drive(text: &str) -> bool {
    matches!(text.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// A full stop after the directory ends a sentence, unless more of a name follows it.
fn starts_with_directory(text: &str, directory: &str) -> bool {
    text.strip_prefix(directory).is_some_and(|after| !after.trim_start_matches('.').starts_with(is_name))
}

/// Not in the middle of a relative path, unless that is a flag such as `-I`, or has climbed out with `..`.
fn may_begin_path(before: &str) -> bool {
    // Only the end is looked at, so that a long word costs no more than a short one.
    let mut last = before.chars().rev();
    match [last.next(), last.next(), last.next()] {
        [Some('.'), Some('.'), _] => true,
        [Some('n' | 't'), Some('\\'), _] => true,
        [Some(letter), Some('-'), earlier] if letter.is_ascii_alphabetic() => !earlier.is_some_and(is_name),
        [last, ..] => !last.is_some_and(|c| is_name(c) || matches!(c, '*' | '}')),
    }
}

/// How much of `rest` is still the path: up to its closing quote if it has one, and else to the end of its last word.
fn length_of_rest(before: &str, rest: &str) -> usize {
    let quote = before.chars().next_back().filter(|c| matches!(c, '"' | '\'' | '`'));
    if let Some(quote) = quote
        && let Some(end) = rest.find([quote, '\n'])
    {
        return end;
    }
    let mut length = length_of_word(rest);
    while let Some(more) = continuation(&rest[..length], &rest[length..]) {
        length += more;
    }
    length
}

/// The length of the next words, if they look like more of a path that has a space in it. Hiding too much is harmless.
fn continuation(path: &str, after: &str) -> Option<usize> {
    const MOST_WORDS: usize = 2;
    let has_extension = |text: &str| {
        text.rsplit(is_separator).next().is_some_and(|name| name.get(1..).is_some_and(|end| end.contains('.')))
    };
    if has_extension(path) || path.starts_with("/dev/") {
        return None;
    }
    let mut length = 0;
    for _ in 0..MOST_WORDS {
        let next = after[length..].strip_prefix(' ').filter(|next| next.starts_with(char::is_alphanumeric))?;
        let word = &next[..length_of_word(next)];
        length += 1 + word.len();
        if word.contains([':', '=']) {
            return None;
        }
        if word.contains(is_separator) || has_extension(word) {
            return Some(length);
        }
    }
    None
}

fn length_of_word(rest: &str) -> usize {
    let ends = |&(index, c): &(usize, char)| match c {
        ' ' => !rest[..index].ends_with('\\'),
        ':' => !rest[index + 1..].starts_with(is_separator),
        _ => c.is_whitespace() || "\"'`<>|;,)".contains(c),
    };
    let end = rest.char_indices().find(ends).map_or(rest.len(), |(index, _)| index);
    rest[..end].trim_end_matches('.').len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine() -> MachinePaths {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        let trees = ["/home/a dev/shop", "/home/a dev/shop/wt", "/app", r"\\?\D:\code\shop"];
        MachinePaths::new(owned(&trees), owned(&["/home/a dev", "/"]), owned(&["data", "dev", "usr"]))
    }

    #[test]
    fn paths_of_the_machine_go() {
        for (text, shown) in [
            ("cd /home/a dev/shop && cat /home/a dev/shop/wt/src/a.rs", "cd . && cat src/a.rs"),
            ("in /home/a dev/shop.", "in .."),
            ("see /home/a dev/shopping/list.", "see [path]."),
            (r"/home/a\ dev/x file:///home/a%20dev/shop/a.js", "[path] file://a.js"),
            ("cc -I/usr/include --out=/data/x PATH=/opt/a:/opt/b", "cc -I[path] --out=[path] PATH=[path]"),
            ("open '/Volumes/My Disk/x' now", "open '[path]' now"),
            ("see /home/a dev/Client Work/big merger.txt for more", "see [path] for more"),
            ("at f (/tmp/x/a.js:3:1)", "at f ([path]:3:1)"),
            ("~/notes.md ~other/x ../../data/x", "[path] [path] ../..[path]"),
            (r"C:\Users\dev\x c:/x \\server\share\x D:\code\shop\a D:/code/shop/b", "[path] [path] [path] a b"),
            (r#"{"a":"x\n/tmp/y"}"#, r#"{"a":"x\n[path]"}"#),
            ("/d/code/shop/a.ts /d/Users/dev/x", "a.ts [path]"),
            ("/app/main.py", "main.py"),
        ] {
            assert_eq!(machine().hide(text), shown);
        }
    }

    #[test]
    fn what_only_looks_like_one_stays() {
        for text in [
            "Add GET /api/users and /run-tasks",
            "src/app/data/x.rs ./tmp/x **/tmp/*.js ${OUT}/data",
            "npm test 2>/dev/null",
            "https://example.com/home/x http://data/x",
            "sed s/a/b/ and/or 1/2 ~5 minutes, é/ü",
        ] {
            assert_eq!(machine().hide(text), text);
        }
    }

    #[test]
    fn the_home_directory_survives_in_no_surroundings() {
        let pieces = ["/", "\\", " ", "'", "\"", ":", ".", "..", "-I", "é", "~", "C:", "\n", "x", "/tmp", "/dev/null"];
        let mut random = fastrand::Rng::with_seed(16);
        let mut noise = || (0..random.usize(..5)).filter_map(|_| random.choice(pieces)).collect::<String>();
        for _ in 0..5000 {
            let text = format!("{}/home/a dev/{}", noise(), noise());
            assert!(!machine().hide(&text).contains("/home/a"), "{text:?}");
        }
    }
}
