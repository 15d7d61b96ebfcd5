mod json;
mod markdown;
mod properties;
mod tools;

use super::*;
use crate::model::task::Task;

fn parse(text: String, subtasks: Subtasks) -> Result<TaskList> {
    super::parse(text, Path::new("tasks.md"), subtasks)
}

fn list(text: &str) -> TaskList {
    parse(text.to_owned(), Subtasks::Decide).unwrap()
}

/// Each task as its name, after `x` if done, `!` if deferred and `?` if optional.
fn names(list: &TaskList) -> Vec<String> {
    let show = |task: &Task| {
        let signs = [(task.done, "x "), (task.deferred, "! "), (task.optional, "? "), (true, &task.name)];
        signs.into_iter().filter_map(|(applies, sign)| applies.then_some(sign)).collect()
    };
    list.tasks.iter().map(show).collect()
}

fn shown(text: &str) -> Vec<String> {
    names(&list(text))
}

#[test]
fn boxes_are_read_however_they_are_typed() {
    let text = "- [X] a\n* [x] b\n+ [-] c\n1. [~] d\n2) [ ]* e\n\n- [] f\n- [ ] **g**\n- [ x] h\n- [ ]*i*\n";
    assert_eq!(shown(text), ["x a", "x b", "c", "d", "? e", "f", "g", "x h", "*i*"]);
}

#[test]
fn examples_links_and_citations_are_not_tasks() {
    let text = "```\n- [ ] fenced\n```\n\n<!--\n- [ ] hidden\n-->\n\n- [x](page.md)\n- [1] a paper\n- `[ ]` means open\n- [ ] real\n  ```\n  - [ ] inner\n  ```\n";
    assert_eq!(shown(text), ["real"]);
}

#[test]
fn children_decide_for_a_parent_whether_nested_or_numbered() {
    assert_eq!(shown("- [x] 1. Base\n  - [ ] 1.1 One\n  - note\n    - [x] Two\n"), ["1.1 One", "x Two"]);
    assert_eq!(
        shown("- [ ] 1. Base\n- [x] 1.1 One\n- [ ] 2. Alone\n- [ ] 21.1 Other\n"),
        ["x 1.1 One", "2. Alone", "21.1 Other"]
    );
}

#[test]
fn a_parent_with_only_optional_children_is_a_task_itself() {
    assert_eq!(shown("- [ ] Build\n  - [ ]* Polish\n- [ ]* Extra\n  - [ ] Part\n"), ["Build", "? Polish", "? Part"]);
}

#[test]
fn smart_ralph_counts_only_outer_boxes() {
    let list = parse("- [ ] 1.1 A\n  - [ ] criterion\n- [x] 1.1.1 Fix\n".to_owned(), Subtasks::AreDetails).unwrap();
    assert_eq!(list.tasks.iter().map(|task| &task.name).collect::<Vec<_>>(), ["1.1 A", "1.1.1 Fix"]);
}

#[test]
fn headings_with_a_status_line_or_a_box_are_tasks() {
    let text = "### T-001: First\n\n**Status**: [x] Done\n\n### T-002: Second\n\n**Status**: [ ] Not started\n\n## [ ] Third\n";
    assert_eq!(shown(text), ["x T-001: First", "T-002: Second", "Third"]);
}

#[test]
fn repeated_titles_get_names_of_their_own() {
    assert_eq!(shown("# A\n- [ ] Test\n# B\n- [ ] Test\n- [ ] Test\n"), ["Test", "Test (B)", "Test (B) (2)"]);
}

#[test]
fn consecutive_parallel_tasks_are_offered_together() {
    assert_eq!(
        list("- [x] T1 [P] a\n- [ ] [P] T2 b\n- [ ] T3 [P] c\n- [ ] T4 d\n- [ ] T5 [P] e\n").next(|_| false),
        [1, 2]
    );
    assert_eq!(list("- [ ] [P] a\n\n# Next phase\n\n- [ ] [P] b\n").next(|_| false), [0]);
}

#[test]
fn a_task_that_markdown_would_hide_is_an_error_with_its_line() {
    for text in [
        "- [x] a\n\n```\n- [ ] b\n",
        "- [x] a\n\n<details>\n- [ ] b\n",
        "- [x] a\n\ntext\n-[ ] b\n",
        "- [x] a\n\n<!--\n- [ ] b\n",
    ] {
        assert!(parse(text.to_owned(), Subtasks::Decide).unwrap_err().message.starts_with("line 4 "), "{text}");
    }
}

#[test]
fn a_long_task_is_cut_and_keeps_its_verify_line() {
    let list = list(&format!("- [ ] Big\n{}  - **Verify**: `make test`\n", "  - detail\n".repeat(500)));
    let quote = list.quote(&list.tasks[0], 200);
    assert!(quote.len() < 300 && quote.ends_with("**Verify**: `make test`"), "{quote}");
}

#[test]
fn generated_lists_are_read_back_through_any_noise() {
    let noise = [
        "",
        "\n",
        "\n## Phase\n\n",
        "  - detail\n",
        "\n```md\n- [ ] example\n```\n\n",
        "\n---\n\n",
        "\nSome [prose].\n\n",
        "  ~~~\n  - [x] no\n  ~~~\n",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        let (mut text, mut expected) = (String::new(), Vec::new());
        for number in 0..random.usize(1..12) {
            let mark = random.choice([" ", "x", "X", "-"]).unwrap();
            text += &format!(
                "{} [{mark}] Tâche {number}\n{}",
                random.choice(["-", "*"]).unwrap(),
                random.choice(noise).unwrap()
            );
            expected.push(format!("{}Tâche {number}", if mark.eq_ignore_ascii_case("x") { "x " } else { "" }));
        }
        assert_eq!(shown(&text.replace('\n', random.choice(["\n", "\r\n", "\r"]).unwrap())), expected, "{text}");
    }
}

#[test]
fn a_huge_heading_is_not_carried_by_every_task_under_it() {
    let text = format!("# {}\n- [ ] Same\n", "é".repeat(100_000));
    assert_eq!(list(&text).tasks[0].heading.len(), 2000);
}
