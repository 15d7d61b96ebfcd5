//! Reading the settings file.

use pipeline_history::model::settings::{Pipeline, Settings};
use pipeline_history::workspace::settings::parse;

use crate::support::{Sandbox, assert_has};

#[test]
fn an_unknown_key_is_refused_with_its_file_line_and_nearest_key() {
    let sandbox = Sandbox::new();
    sandbox.configure("# limits\nloop:\n  maxStals: 2\n");
    sandbox
        .pipeline(&["start"])
        .exits(1)
        .says("config.yaml: line 3: unknown key \"maxStals\"")
        .says("did you mean \"maxStalls\"?");
    assert!(!sandbox.database().exists());
}

#[test]
fn empty_files_and_sections_give_the_defaults() {
    for text in [
        "",
        "# nothing\n",
        "---\n",
        "pipelines:\ntasks:\n  checks:\nloop: ~\nskills: {validation: }\n",
        "pipelines: {default: }",
    ] {
        assert_eq!(parse(text), Ok(Settings::default()), "{text}");
    }
}

#[test]
fn a_step_can_be_a_bare_name_and_the_default_pipeline_can_keep_its_steps() {
    let settings = parse("pipelines:\n  default: {loop: true}\n  release: {steps: [build, 2024]}").unwrap();
    assert_eq!(settings.pipelines["default"], Pipeline { looping: true, ..Pipeline::built_in() });
    assert!(settings.step("release", "build").is_some() && settings.step("release", "2024").is_some());
}

#[test]
fn settings_that_make_no_sense_are_refused_with_the_cause() {
    let check = |fields: &str| format!("tasks:\n  checks:\n    - {fields}");
    for (text, cause) in [
        ("pipelines: {a: {steps: []}}".to_owned(), "no required step"),
        ("pipelines: {a: {steps: [{name: x, optional: true}]}}".to_owned(), "no required step"),
        ("pipelines: {a: {steps: [x, x]}}".to_owned(), "two steps named \"x\""),
        ("pipelines: {a: {steps: ['']}}".to_owned(), "expected some text"),
        ("loop: {maxStalls: 0}".to_owned(), "whole number"),
        ("loop: {}\nloop: {}".to_owned(), "line 2: the key \"loop\" is given twice"),
        ("loop: {}\n---\ntasks: {}".to_owned(), "second YAML document"),
        ("loop:\n\tmaxStalls: 2".to_owned(), "not tabs"),
        ("tasks:\nstateFile:\u{a0}x\nloop:".to_owned(), "no-break space"),
        ("stateFile: ../x.json".to_owned(), "inside the project"),
        ("stateFile: /etc/x".to_owned(), "inside the project"),
        ("stateFile: ./.GIT/config".to_owned(), "outside .git"),
        (check("type: test_pass"), "did you mean \"tests_pass\""),
        (check("type: tests_pass"), "line 3: this tests_pass check has no `command`"),
        (check("npm test"), "no `type`"),
        (check("{type: tests_pass, command: x, fix: y}"), "unknown key \"fix\""),
        (check("{type: tests_pass, command: x, timeout: 5m}"), "seconds"),
        (check("{type: tests_pass, command: x, files: '[a'}"), "not a valid glob"),
        (check("type: custom_command\n      command: ! grep TODO x"), "line 4: YAML reads a leading `!`"),
        (check("type: custom_command\n      command: [ -f x ]"), "put the value in quotes"),
        (check("{type: coverage_threshold, report: r, threshold: 0.8}"), "write 80%"),
        (check("{type: dependency_installed, package: react@18}"), "no version"),
        (check("{type: file_exists, path: $OUTPUT_PATH}"), "only in a command"),
    ] {
        assert_has(&parse(&text).unwrap_err().to_string(), cause);
    }
}

#[test]
fn settings_saved_on_windows_are_read() {
    let sandbox = Sandbox::new();
    let text = "\u{feff}pipelines:\r\n  büro:\r\n    steps:\r\n      - one\r\n";
    sandbox.write(".claude/pipeline/config.yaml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.pipeline(&["start", "büro"]).ok();
}

#[test]
fn a_scalar_means_what_was_written_until_a_flag_or_number_is_wanted() {
    let text =
        "pipelines: {p: {loop: Yes, steps: [1.10, no, {name: 007, checks: [{type: Tests_Pass, command: true}]}]}}";
    let pipeline = &parse(text).unwrap().pipelines["p"];
    assert!(pipeline.looping);
    assert!(pipeline.steps.iter().map(|step| &step.name).eq(["1.10", "no", "007"]));
    assert_eq!(pipeline.steps[2].checks[0].command().unwrap().0, "true");
}

#[test]
fn a_fault_deep_in_a_check_has_its_own_line_and_hint() {
    let text = "tasks:\n  checks:\n    - files:\n        - a\n        - '[b'\n      type: tests_pass\n      command: x";
    let error = parse(text).unwrap_err();
    assert!(error.message.starts_with("line 5: \"[b\" is not a valid glob"), "{error}");
    assert_has(&error.hint.unwrap(), "backslash");
}

#[test]
fn cwd_is_a_directory_inside_the_project() {
    let cwd = |path: &str| {
        let settings = parse(&format!("tasks: {{checks: [{{type: tests_pass, command: x, cwd: '{path}'}}]}}"));
        settings.map(|settings| settings.tasks.checks.unwrap()[0].cwd.clone())
    };
    assert_eq!(cwd("./apps//web/"), Ok(Some("apps/web".to_owned())));
    assert_eq!(cwd("."), Ok(None));
    for outside in ["/tmp", "~/x", "a/../.."] {
        assert_has(&cwd(outside).unwrap_err().message, "inside the project");
    }
}

/// Hashes of this form are stored with open runs, which would pause after an upgrade if it changed.
#[test]
fn the_form_that_a_check_is_hashed_in_stays_the_same() {
    let settings =
        parse("tasks: {checks: [{type: coverage_threshold, threshold: 80, report: r, command: x}]}").unwrap();
    let rule = r#"{"CoverageThreshold":{"percent":80.0,"report":"r","command":"x"}}"#;
    let expected = format!(r#"{{"rule":{rule},"name":null,"message":null,"timeout":300.0,"files":[]}}"#);
    assert_eq!(serde_json::to_string(&settings.tasks.checks.unwrap()[0]).unwrap(), expected);
}
