use super::*;

fn refusal(text: &str) -> String {
    parse(text.to_owned(), Subtasks::Decide).unwrap_err().message
}

#[test]
fn any_short_mark_or_status_word_is_a_box() {
    for mark in
        ["[WIP]", "[in_progress]", "[To do]", "[o]", "[..]", "[🔄]", "[\u{a0}]", "☐", "⬜", "\\[ \\]", "**[ ]**"]
    {
        assert_eq!(shown(&format!("- {mark} a\n")), ["a"], "{mark}");
    }
    for mark in ["[DONE]", "[Completed]", "[✔️]", "☑"] {
        assert_eq!(shown(&format!("- {mark} a\n")), ["x a"], "{mark}");
    }
    assert_eq!(shown("- [!] a\n  - [ ] b\n- [blocked by 3] c\n- [cancelled] d\n"), ["! b", "! c", "? d"]);
}

#[test]
fn an_unknown_word_or_an_emoji_is_a_box_only_beside_real_ones() {
    assert_eq!(shown("- [x] a\n- [en cours] b\n- ❌ c\n- ✅ d\n"), ["x a", "b", "c", "x d"]);
    assert_eq!(shown("- [Story] is a label\n- ✅ fast\n\n# Work\n\n- [ ] a\n  - ✅ looked at\n"), ["a"]);
}

#[test]
fn dates_links_ids_and_the_parallel_legend_are_no_boxes() {
    let others = "- [2027-01-04] began\n- [P] = parallel\n- [US1] story\n- [Done](done.md)\n- [docs][1]\n- [[Page]]\n";
    assert_eq!(shown(&format!("- [ ] a\n{others}")), ["a"]);
}

#[test]
fn a_row_is_done_when_all_of_its_boxes_are() {
    let table = "| # | Task | Built | Tested | Notes |\n|-|-|-|-|-|\n| 1 | Form | [x] | [x] | [API] |\n\
        | **Later** | | | | |\n| 2 | A \\| B | [x] | [ ] | |\n| 3 | Mail | | | |\n| 4 | Pay | [!] | [ ] | |\n";
    assert_eq!(shown(table), ["x 1 Form", "2 A \\| B", "3 Mail", "! 4 Pay"]);
    assert_eq!(shown("Done | What\n-|-\n[ ] Todo | Form\n✅ | Mail\n"), ["Form", "x Mail"]);
}

#[test]
fn a_table_with_no_box_holds_tasks_only_under_task_and_status() {
    assert_eq!(shown("| Task | Status |\n|-|-|\n| Form | Done |\n| Mail | soon |\n"), ["x Form", "Mail"]);
    assert!(shown("| Risk | Status |\n|-|-|\n| Fire | open |\n\n| Key | Default |\n|-|-|\n| tags | [] |\n").is_empty());
}

#[test]
fn a_section_is_done_when_its_status_and_its_boxes_are() {
    let plan = "---\nstatus: planned\n---\n# Plan\nStatus: in progress\n\n## One\n- [x] a\n- **Status:** complete\n\n\
        ## Two\n**Status**: ✅ Done\n- [ ] b\n\n## Three\nOwner: Al | Status: not done\n---\n\n\
        ## Four\nStatus: blocked\n- [ ] c\n\n## Five\nStatus: half way\n";
    assert_eq!(shown(plan), ["x a", "x One", "b", "Two", "Three", "! c", "! Four", "Five"]);
    assert_eq!(list(plan).tasks[3].needs, [2]);
    assert_eq!(shown("## Outer\nStatus: done\n### Inner\nStatus: pending"), ["Inner", "Outer"]);
}

#[test]
fn a_status_that_is_about_something_else_makes_no_task() {
    let text = "## Design\nStatus: Accepted\n\n### API\n- [ ] Status: show it\n  - Status: pending\n\nStatus: 200 OK\n";
    assert_eq!(shown(text), ["Status: show it"]);
}

#[test]
fn an_open_box_where_no_task_starts_is_refused_with_its_line() {
    for line in [
        "[ ] b",
        "[WIP] b",
        "- b [ ]",
        "- **T2**: [ ] b",
        "| b | ☐ |",
        "`b` [ ]",
        "<!-- c --> - [ ] b",
        "- [x] b - [ ] c",
        "- [",
        "- [ b",
        "\x1b[33m- [WIP] b\x1b[0m",
        "<input type=\"checkbox\"> b",
        "    - [ ] b",
    ] {
        assert!(refusal(&format!("- [x] a\n\ntext\n\n{line}\n")).starts_with("line 5 looks like a task"), "{line}");
    }
    assert!(refusal("-\u{a0}[ ] a\n").ends_with("no-break space (U+00A0)"));
    assert_eq!(shown("- [x] Parse [ ] marks\n  - no [[ ]] or `[ ]` is left\n"), ["x Parse [ ] marks"]);
}

#[test]
fn a_task_is_quoted_under_its_heading_and_parents() {
    let list = list(
        "# Plan\n## Login\n1. Add the form\n   - [ ] Style\n     - [ ] it renders\n\n- [ ] 2. Mail\n- [ ] 2.1 Send\n",
    );
    assert_eq!(list.quote(&list.tasks[0], 900), "Under: Login > 1. Add the form > Style\n- [ ] it renders");
    assert_eq!(list.quote(&list.tasks[1], 900), "Under: Login > 2. Mail\n- [ ] 2.1 Send");
}

#[test]
fn smart_ralph_counts_task_headings_unless_the_boxes_have_the_numbers() {
    let shown = |text: &str| names(&parse(text.to_owned(), Subtasks::AreDetails).unwrap());
    let headings = "- [x] Read\n## Task 1: All\n### Task 1.1: A\n- [x] AC-1 a\n### Task 1.2: B\n- [x] b\n  - [ ] c\n";
    assert_eq!(shown(headings), ["x Task 1.1: A", "Task 1.2: B", "x Read"]);
    assert_eq!(
        shown("### Task 1: A\nStatus: pending\n- [ ] 1.1 a\n\n### Task 2: B\n- [ ] 2.1 b\n"),
        ["1.1 a", "2.1 b", "Task 1: A"]
    );
}
