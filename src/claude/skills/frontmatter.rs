//! A skill's frontmatter. The client loads a skill whose YAML is invalid, so each key is also read on its own.

use std::io::Read;
use std::path::Path;

use memchr::memmem;

use crate::error::{Error, Result, nearest};
use crate::model::check::{Validation, ValidationBlock};
use crate::os;
use crate::workspace::yaml::{self, Node, error_at};

const LIMIT: usize = 256 << 10;
/// Enough for nearly every frontmatter.
const FIRST_READ: usize = 4096;
/// How many lines, such as a title, may stand above the frontmatter.
const MAX_PREAMBLE: usize = 10;
const PARTS: [&str; 3] = ["pre", "post", "completion"];

/// The start of a file, to the end of its frontmatter or the limit.
pub struct Head {
    text: String,
    is_at_limit: bool,
}

pub fn head(path: &Path) -> Result<Head> {
    let in_file = |error: std::io::Error| Error::from(error).at(path.display());
    let mut file = os::open_without_waiting(path).map_err(in_file)?;
    let mut bytes = vec![0; FIRST_READ];
    let length = file.read(&mut bytes).map_err(in_file)?;
    bytes.truncate(length);
    let head = Head::of(&bytes);
    if length < FIRST_READ || Block::between_rules(&head.text).is_some_and(|(_, is_closed)| is_closed) {
        return Ok(head);
    }
    file.take((LIMIT - length) as u64).read_to_end(&mut bytes).map_err(in_file)?;
    Ok(Head::of(&bytes))
}

impl Head {
    pub fn of(bytes: &[u8]) -> Self {
        let text = match encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(LIMIT)]).0 {
            text if text.contains('\r') => text.replace("\r\n", "\n").replace('\r', "\n"),
            text => text.into_owned(),
        };
        Self { text, is_at_limit: bytes.len() >= LIMIT }
    }
}

/// A cheap test that spares parsing the files that cannot have `name` as theirs.
pub fn may_mention(path: &Path, name: &str) -> bool {
    let mut buffer = [0; FIRST_READ / 2];
    let Ok(length) = os::open_without_waiting(path).and_then(|mut file| file.read(&mut buffer)) else { return false };
    // Nearly every file is ruled out here, by its bytes.
    let frontmatter =
        buffer[..length].strip_prefix(b"---").and_then(|rest| Some(&rest[..memmem::find(rest, b"\n---")?]));
    if frontmatter.is_some_and(|bytes| memmem::find(bytes, name.as_bytes()).is_none()) {
        return false;
    }
    head(path).is_ok_and(|head| {
        Block::between_rules(&head.text).is_some_and(|(block, _)| {
            block
                .text
                .lines()
                .any(|line| line.contains(name) && key_of(line.trim_start()).is_none_or(|key| key == "name"))
        })
    })
}

/// Some whole lines of the file.
#[derive(Clone, Copy)]
struct Block<'a> {
    text: &'a str,
    line: usize,
}

/// The key that an unindented line starts with.
fn key_of(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_word = key.starts_with(char::is_alphanumeric) && !key.contains(char::is_whitespace);
    (is_word && !rest.starts_with("//")).then_some(key)
}

impl<'a> Block<'a> {
    /// Each line with its offset and number.
    fn lines(self) -> impl Iterator<Item = (usize, usize, &'a str)> {
        self.text.split_inclusive('\n').zip(self.line..).scan(0, |offset, (text, number)| {
            *offset += text.len();
            Some((*offset - text.len(), number, text))
        })
    }

    /// What follows the first `---`, and whether a second one ends it.
    fn between_rules(file: &'a str) -> Option<(Self, bool)> {
        let is_rule = |&(_, _, line): &(usize, usize, &str)| line.trim_end() == "---";
        let mut lines = Self { text: file, line: 1 }.lines();
        // After a code fence, a `---` belongs to an example.
        let mut top = lines.by_ref().take(MAX_PREAMBLE).take_while(|(.., line)| !line.starts_with("```"));
        let (offset, number, rule) =
            top.find(|&(offset, number, line)| is_rule(&(offset, number, line.trim_start())))?;
        // Below a title, a `---` is more often a ruled line, with prose after it.
        let start = offset + rule.len();
        if !file[..offset].trim().is_empty() && file[start..].trim_start().lines().next().and_then(key_of).is_none() {
            return None;
        }
        let end = lines.find(is_rule).map(|(offset, ..)| offset);
        Some((Self { text: &file[start..end.unwrap_or(file.len())], line: number + 1 }, end.is_some()))
    }

    /// The outermost keys, each with its lines, told apart by indentation alone.
    fn sections(self) -> Vec<(&'a str, Self)> {
        let (mut starts, mut outermost) = (Vec::new(), usize::MAX);
        for (offset, number, line) in self.lines() {
            let content = line.trim_start_matches([' ', '\t']);
            if let Some(key) = key_of(content).filter(|_| line.len() - content.len() <= outermost) {
                outermost = line.len() - content.len();
                starts.push((key, offset, number));
            }
        }
        let ends = starts.iter().skip(1).map(|(_, offset, _)| *offset).chain([self.text.len()]);
        starts
            .iter()
            .zip(ends)
            .map(|(&(key, start, line), end)| (key, Self { text: &self.text[start..end], line }))
            .collect()
    }

    /// A section without its first line.
    fn body(self) -> Self {
        Self { text: self.text.split_once('\n').map_or("", |(_, body)| body), line: self.line + 1 }
    }

    fn value(self, key: &str) -> Result<Option<Node>> {
        Ok(yaml::parse(self.text, self.line)?.get(key).cloned())
    }

    /// Whether a section's value starts as text on the line of its key.
    fn is_prose(self) -> bool {
        let value =
            self.text.lines().next().and_then(|line| line.split_once(':')).map_or("", |(_, value)| value.trim());
        !value.is_empty() && !value.starts_with(['{', '[', '#', '&', '*']) && !self.declares_checks()
    }

    /// Whether a section's value is text over several lines, after `|` or `>`.
    fn is_literal(self) -> bool {
        self.text.lines().next().is_some_and(|line| line.contains(['|', '>']))
    }

    /// Whether it has a `pre:` or `post:` line with a check after it.
    fn declares_checks(self) -> bool {
        let mut keys =
            self.text.lines().filter_map(|line| key_of(line.trim_start_matches([' ', '\t', '\u{a0}', '-', '{'])));
        keys.any(|key| key.eq_ignore_ascii_case("pre") || key.eq_ignore_ascii_case("post"))
            && keys.any(|key| key.eq_ignore_ascii_case("type"))
    }
}

pub struct Frontmatter<'a> {
    block: Block<'a>,
    is_closed: bool,
    is_at_limit: bool,
    /// All of it, if it is valid YAML.
    whole: Option<Node>,
}

impl<'a> Frontmatter<'a> {
    pub fn of(head: &'a Head) -> Self {
        let (block, is_closed) = Block::between_rules(&head.text).unwrap_or((Block { text: "", line: 1 }, true));
        Self {
            block,
            is_closed,
            is_at_limit: head.is_at_limit,
            whole: is_closed.then(|| yaml::parse(block.text, block.line).ok()).flatten(),
        }
    }

    fn get(&self, key: &str) -> Option<Node> {
        match &self.whole {
            Some(whole) => whole.get(key).cloned(),
            None => self.block.sections().into_iter().find(|(name, _)| *name == key)?.1.value(key).ok()?,
        }
    }

    pub fn text(&self, key: &str) -> Option<String> {
        Some(self.get(key)?.text().ok()?.to_owned())
    }

    /// The client knows its events only in PascalCase.
    pub fn ignored_hooks(&self) -> Vec<String> {
        let Some(hooks) = self.get("hooks") else { return Vec::new() };
        let keys = hooks.entries().unwrap_or_default().iter().map(|entry| entry.key.to_string());
        keys.filter(|key| key.starts_with(char::is_lowercase)).collect()
    }

    pub fn validation(&self, directory: &Path) -> Result<Option<Validation>> {
        let mut sections = self.block.sections();
        let metadata = sections.iter().filter(|(key, _)| *key == "metadata");
        sections.extend(metadata.flat_map(|(_, metadata)| metadata.body().sections()).collect::<Vec<_>>());
        let blocks = self.blocks(&sections)?;
        if !self.is_closed && (self.is_at_limit || !blocks.is_empty()) {
            return Err(self.unclosed());
        }
        if let Some(second) = blocks.get(1) {
            return Err(second.error("there is a second `validation` block").hint("merge the two"));
        }
        refuse_strays(&sections)?;
        let is_meant = |(key, section): &&(&str, Block)| {
            *key == "validation" && section.declares_checks() && !section.is_literal()
        };
        if let Some((_, section)) = sections.iter().find(is_meant).filter(|_| blocks.is_empty()) {
            return Err(error_at(section.line, "YAML does not read these checks as part of `validation`")
                .hint("indent them with plain spaces; text copied from a web page may have others"));
        }
        let block = blocks.first().map(Node::deserialize::<ValidationBlock>).transpose()?;
        Ok(block.map(|block| block.of_skill(directory.to_owned())))
    }

    fn unclosed(&self) -> Error {
        error_at(self.block.line - 1, format!("this frontmatter does not end within the limit of {} KiB", LIMIT >> 10))
            .hint("close it with a line of `---`")
    }

    /// The values of `validation` and `metadata.validation`, other than plain text.
    fn blocks(&self, sections: &[(&str, Block)]) -> Result<Vec<Node>> {
        let mut blocks = Vec::new();
        if let Some(whole) = &self.whole {
            blocks.extend(
                [Some(whole), whole.get("metadata")]
                    .into_iter()
                    .filter_map(|parent| parent?.get("validation").cloned()),
            );
        } else {
            for (key, section) in sections.iter().filter(|(key, section)| *key == "validation" && !section.is_prose()) {
                match section.value(key) {
                    Err(_) if !self.is_closed => return Err(self.unclosed()),
                    value => blocks.extend(value?),
                }
            }
            // A block on one line, inside `metadata: { … }`.
            if blocks.is_empty() {
                blocks.extend(self.get("metadata").and_then(|metadata| metadata.get("validation").cloned()));
            }
        }
        blocks.retain(|block| !block.is_scalar());
        Ok(blocks)
    }
}

/// Checks that a slip in spelling or indentation has put where they would silently never run.
fn refuse_strays(sections: &[(&str, Block)]) -> Result<()> {
    let has_block = sections.iter().any(|(key, section)| *key == "validation" && !section.is_prose());
    for (key, section) in sections {
        if PARTS.contains(key) && (has_block || section.declares_checks()) {
            return Err(error_at(section.line, format!("`{key}` stands outside the `validation` block"))
                .hint("indent it under `validation:`"));
        }
        if matches!(*key, "validation" | "metadata") || !section.declares_checks() {
            continue;
        }
        if nearest(key, ["validation"]).is_some() {
            return Err(error_at(section.line, format!("unknown key \"{key}\"")).suggest(key, ["validation"]));
        }
        let inner = section.body().lines().find(|(.., line)| line.trim() == "validation:");
        if let Some((_, line, _)) = inner.filter(|_| !section.is_literal()) {
            return Err(error_at(line, format!("`validation` is indented under `{key}`"))
                .hint("start it at the left edge, or put it under `metadata`"));
        }
    }
    Ok(())
}
