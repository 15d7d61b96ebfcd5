use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const BEFORE: &[&str] = &[
    "",
    "- ",
    "* ",
    "1. ",
    "12) ",
    "-",
    "• ",
    "  - ",
    "    - ",
    "        - ",
    "\t- ",
    "> - ",
    "- - ",
    "- **",
    "- _",
    "## ",
    "### 1. ",
    "| ",
    "| a | ",
    "Status: ",
    "- **Status**: ",
    "- T1: ",
    "text ",
    "`code` ",
    "<!-- c --> ",
    "<li>",
    "- [P] ",
];
const OPEN: &[&str] = &["[ ]", "[  ]", "☐", "⬜", "\\[ \\]"];
const AFTER: &[&str] = &[" job", "", " job |", " | job |", "** job", "(maybe) job", ": job"];
/// Nothing here is open, closes a fence or a comment, or can become the child of a box.
const NOISE: &[&str] = &[
    "",
    "",
    "text",
    "# Title",
    "## Phase",
    "---",
    "===",
    "- note",
    "<details>",
    "<pre>",
    "Status: done",
    "| a | b |\n|-|-|",
    "| [x] | done |",
    "\n# Done\n- [x] done\n",
    "> quote",
];

fn line() -> impl Strategy<Value = String> {
    let open =
        (select(BEFORE), select(OPEN), select(AFTER)).prop_map(|(before, open, after)| [before, open, after].concat());
    prop_oneof![1 => open, 2 => select(NOISE).prop_map(str::to_owned)]
}

fn has_open_box(line: &str) -> bool {
    OPEN.iter().any(|open| line.contains(open))
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_line_with_an_open_box_is_both_uncounted_and_unreported(lines in prop::collection::vec(line(), 1..7)) {
        let text = lines.join("\n");
        let list = match parse(text.clone(), Subtasks::Decide) {
            Ok(list) => list,
            Err(error) => {
                let number: usize = error.message.split(' ').nth(1).unwrap().parse().unwrap();
                let named = text.lines().nth(number - 1).unwrap();
                prop_assert!(has_open_box(named) || named.contains("[x]"), "{error}");
                return Ok(());
            }
        };
        for (number, line) in (1..).zip(text.split('\n')).filter(|(_, line)| has_open_box(line)) {
            let start = line.as_ptr().addr() - text.as_ptr().addr();
            let is_on_line = |at: usize| (start..=start + line.len()).contains(&at);
            let counts_it = |task: &Task| {
                let is_its_status = line.contains("Status") && task.span.contains(&start);
                task.line == number || is_its_status || task.within.iter().any(|parent| is_on_line(parent.end))
            };
            prop_assert!(list.open().any(|(_, task)| counts_it(task)), "line {number} of\n{text}");
        }
    }
}
