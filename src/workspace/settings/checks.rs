//! Reading check declarations, which have one shape in the settings and in skills.

use std::path::Path;
use std::str::FromStr;

use strum::VariantNames;

use crate::error::Result;
use crate::model::check::{self, Check, CheckType, DEFAULT_TIMEOUT, Rule, Script, Validation};
use crate::model::text::one_line;
use crate::workspace::yaml::Node;

const MAX_TIMEOUT: f64 = 86_400.0;
const MAX_COMMAND: usize = 32 << 10;
const MAX_GLOB: usize = 1000;

/// A skill's `validation` block.
pub fn validation(node: &Node, directory: &Path) -> Result<Validation> {
    node.allow(&["pre", "post", "completion"])?;
    let (mut require_all, mut max_retries) = (None, None);
    if let Some(completion) = node.get("completion") {
        completion.allow(&["require_all", "max_retries"])?;
        require_all = completion.read("require_all", Node::flag)?;
        max_retries = completion.read("max_retries", Node::count)?;
    }
    Ok(Validation {
        pre: under(node, "pre")?,
        post: under(node, "post")?,
        require_all: require_all.unwrap_or(true),
        max_retries,
        directory: directory.to_owned(),
    })
}

/// The list of checks under `key`.
pub fn under(parent: &Node, key: &str) -> Result<Vec<Check>> {
    parent.read(key, Node::items)?.unwrap_or_default().iter().map(check).collect()
}

fn own_keys(check_type: CheckType) -> &'static [&'static str] {
    match check_type {
        CheckType::FileExists => &["path"],
        CheckType::DependencyInstalled => &["package", "manager"],
        CheckType::TestsPass | CheckType::TypeCheck | CheckType::CustomCommand => &["command"],
        CheckType::LintPass => &["command", "fix"],
        CheckType::CoverageThreshold => &["threshold", "report", "command"],
        CheckType::SchemaValid => &["schema", "path"],
    }
}

fn check(node: &Node) -> Result<Check> {
    let Some(check_type) = node.read("type", |node| variant::<CheckType>(node, "check type"))? else {
        return Err(node
            .error("this check has no `type`")
            .detail(format!("check types: {}", CheckType::VARIANTS.join(", ")))
            .hint("write a check like `- { type: tests_pass, command: npm test }`"));
    };
    node.allow(
        &[&["type"], own_keys(check_type), &["name", "message", "timeout", "files", "cwd", "once", "parallel"]]
            .concat(),
    )?;
    let required = |key: &str| {
        node.get(key).ok_or_else(|| node.error(format!("this {check_type} check has no `{key}`")).hint("add it"))
    };
    let command = || script(required("command")?);
    let rule = match check_type {
        CheckType::FileExists => Rule::FileExists { path: pattern(required("path")?)? },
        CheckType::DependencyInstalled => Rule::DependencyInstalled {
            package: package(required("package")?)?,
            manager: node.read("manager", |node| variant(node, "manager"))?,
        },
        CheckType::TestsPass => Rule::TestsPass { command: command()? },
        CheckType::LintPass => Rule::LintPass { command: command()?, fix: node.read("fix", script)? },
        CheckType::TypeCheck => Rule::TypeCheck { command: command()? },
        CheckType::CoverageThreshold => Rule::CoverageThreshold {
            percent: percent(required("threshold")?)?,
            report: path(required("report")?)?,
            command: node.read("command", script)?,
        },
        CheckType::SchemaValid => {
            Rule::SchemaValid { schema: path(required("schema")?)?, path: node.read("path", pattern)? }
        }
        CheckType::CustomCommand => Rule::CustomCommand { command: command()? },
    };
    Ok(Check {
        rule,
        name: node.read("name", Node::text)?.map(str::to_owned),
        message: node.read("message", Node::text)?.map(str::to_owned),
        timeout: node.read("timeout", timeout)?.unwrap_or(DEFAULT_TIMEOUT),
        files: node.get("files").map_or(&[][..], Node::one_or_many).iter().map(pattern).collect::<Result<_>>()?,
        cwd: node.read("cwd", directory)?.filter(|directory| !directory.is_empty()),
        once: node.read("once", Node::flag)?.unwrap_or(false),
        parallel: node.read("parallel", Node::flag)?.unwrap_or(false),
    })
}

/// Without `./` or a final slash, so the project root is empty.
fn directory(node: &Node) -> Result<String> {
    let text = path(node)?;
    let parts: Vec<_> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if text.starts_with(['/', '~']) || parts.contains(&"..") {
        return Err(node
            .expected("a directory inside the project")
            .hint("give `cwd` a path from the project root, such as packages/web"));
    }
    Ok(parts.join("/"))
}

fn variant<T: FromStr + VariantNames>(node: &Node, what: &str) -> Result<T> {
    let text = node.text()?;
    text.parse().map_err(|_| {
        node.error(format!("unknown {what} \"{}\"", one_line(text, 60)))
            .detail(format!("{what}s: {}", T::VARIANTS.join(", ")))
            .suggest(text, T::VARIANTS.iter().copied())
    })
}

fn script(node: &Node) -> Result<Script> {
    match node.text()? {
        text if text.len() <= MAX_COMMAND => Ok(Script(text.to_owned())),
        _ => Err(node
            .error(format!("this command is longer than the limit of {} KiB", MAX_COMMAND >> 10))
            .hint("move it into a script")),
    }
}

fn path(node: &Node) -> Result<String> {
    let text = node.text()?;
    if text.len() > MAX_GLOB {
        return Err(node.error(format!("this path is longer than the limit of {MAX_GLOB} bytes")));
    }
    if text.contains('$') && Script::VARIABLES.iter().any(|variable| text.contains(variable)) {
        return Err(node
            .error("$OUTPUT_PATH and $OUTPUT_FILE work only in a command")
            .hint("name a path or a glob; schema_valid with no `path` takes the changed JSON files"));
    }
    Ok(text.to_owned())
}

fn pattern(node: &Node) -> Result<String> {
    let text = path(node)?;
    if text.contains(['[', '{', '}', '\\']) {
        check::glob(&text).map_err(|error| error.at(format_args!("line {}", node.line)))?;
    }
    Ok(text)
}

fn package(node: &Node) -> Result<String> {
    let text = node.text()?;
    let is_name = |part: &str| {
        part.starts_with(char::is_alphanumeric) && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    match text.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) if is_name(scope) && is_name(name) => Ok(text.to_owned()),
        None if is_name(text) => Ok(text.to_owned()),
        _ => Err(node.expected("one package's name, with no version")),
    }
}

fn number(node: &Node, unit: char) -> Option<f64> {
    let text = node.text().ok()?;
    text.strip_suffix(unit).unwrap_or(text).trim_end().parse().ok()
}

fn timeout(node: &Node) -> Result<f64> {
    number(node, 's')
        .filter(|seconds| *seconds > 0.0 && *seconds <= MAX_TIMEOUT)
        .ok_or_else(|| node.expected(&format!("a number of seconds above 0 and up to {MAX_TIMEOUT}")))
}

fn percent(node: &Node) -> Result<f64> {
    let percent = number(node, '%').filter(|percent| (0.0..=100.0).contains(percent));
    let percent = percent.ok_or_else(|| node.expected("a percentage from 0 to 100, such as 80 or 80%"))?;
    // Read as 0.8%, a threshold meant as 80% would pass nearly anything.
    if percent > 0.0 && percent < 1.0 && !node.text()?.ends_with('%') {
        return Err(node
            .error(format!("the threshold {percent} could be a fraction or a percentage"))
            .hint(format!("write {:.0}% or {percent}%", percent * 100.0)));
    }
    Ok(percent)
}
