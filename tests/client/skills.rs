//! Skills that declare checks.

use serde_json::json;

use crate::harness::model::{MAIN, Reply, delegate, say, skill, write};
use crate::harness::terminal::Terminal;
use crate::harness::{Client, Turn, with_client};
use crate::support::assert_has;

const BODY: &str = "WRITE-THE-GREETING";
const MISSING: &str = "Write brief.md first";
const WRONG: &str = "The greeting must say hello";
const IN_PROJECT: &str = ".claude/skills/greet/SKILL.md";

#[derive(Clone, Copy)]
enum Route {
    Tool,
    Typed,
}

fn add_skill(client: &Client, path: &str, extra: &str) {
    let text = format!(
        "---\nname: greet\ndescription: Writes a greeting\n{extra}validation:
  pre:
    - {{ type: file_exists, path: brief.md, message: {MISSING} }}
  post:
    - {{ type: custom_command, command: grep -q hello greeting.txt, message: {WRONG} }}
---\n{BODY}\n"
    );
    client.project.write(path, text);
    client.project.write("brief.md", "Be kind.\n");
}

/// One try for each greeting.
fn tries(client: &Client, greetings: &[&str]) -> Vec<Reply> {
    let file = client.project.path("greeting.txt");
    greetings.iter().flat_map(|greeting| [write(&file, greeting), say("Done, and all checks pass.")]).collect()
}

#[track_caller]
fn invoke(client: &Client, route: Route, name: &str, replies: Vec<Reply>) -> Turn {
    invoke_with(client, route, name, &[], replies)
}

#[track_caller]
fn invoke_with(client: &Client, route: Route, name: &str, arguments: &[&str], replies: Vec<Reply>) -> Turn {
    match route {
        Route::Tool => client.converse("Greet", arguments, [vec![skill(name)], replies].concat()),
        Route::Typed => client.converse(&format!("/{name}"), arguments, replies),
    }
}

#[track_caller]
fn assert_failed_then_fixed(client: &Client) {
    let run = client.only_run();
    assert_eq!((&run["kind"], &run["status"]), (&json!("skill"), &json!("succeeded")));
    assert_eq!(client.attempts(&["status", "evidence"]), ["failed checked", "completed checked"]);
}

fn a_missing_prerequisite_stops_the_skill(route: Route) {
    with_client(|client| {
        add_skill(client, IN_PROJECT, "");
        std::fs::remove_file(client.project.path("brief.md")).unwrap();
        let replies = match route {
            Route::Tool => vec![say("I cannot.")],
            Route::Typed => vec![],
        };
        let turn = invoke(client, route, "greet", replies);

        assert_has(turn.heard.last().unwrap_or(&turn.output()), MISSING);
        assert!(!turn.heard.concat().contains(BODY));
    });
}

fn a_failing_check_sends_the_agent_back(route: Route) {
    with_client(|client| {
        add_skill(client, IN_PROJECT, "");
        let turn = invoke(client, route, "greet", tries(client, &["goodbye", "hello"]));

        assert_has(&turn.heard.concat(), BODY);
        assert_has(&turn.heard[turn.heard.len() - 2], WRONG);
        assert_failed_then_fixed(client);
    });
}

fn three_failures_pause_the_run(route: Route) {
    with_client(|client| {
        add_skill(client, IN_PROJECT, "");
        let turn = invoke(client, route, "greet", tries(client, &["one", "two", "three"]));

        assert_has(&turn.parting_message(), "pipeline resume");
        assert_eq!(client.only_run()["status"], "paused");
        assert_eq!(client.attempts(&["status"]), ["failed"; 3]);
    });
}

fn a_forked_skill_is_checked(route: Route) {
    with_client(|client| {
        add_skill(client, IN_PROJECT, "context: fork\n");
        client.model.script(BODY, tries(client, &["goodbye", "hello"]));
        let replies = match route {
            Route::Tool => vec![say("Greeted.")],
            Route::Typed => vec![],
        };
        invoke(client, route, "greet", replies);

        assert_has(&client.model.heard(BODY)[2], WRONG);
        assert_failed_then_fixed(client);
    });
}

fn an_installed_plugins_skill_is_checked(route: Route) {
    with_client(|client| {
        let plugins = json!([{"name": "manners", "source": "./manners"}]);
        let market = json!({"name": "shop", "owner": {"name": "tests"}, "plugins": plugins});
        client.project.write("../shop/.claude-plugin/marketplace.json", market.to_string());
        client.project.write("../shop/manners/.claude-plugin/plugin.json", json!({"name": "manners"}).to_string());
        add_skill(client, "../shop/manners/skills/greet/SKILL.md", "");
        client.claude(&["plugin", "marketplace", "add", client.project.home.join("shop").to_str().unwrap()]).ok();
        client.claude(&["plugin", "install", "manners@shop"]).ok();

        invoke(client, route, "manners:greet", tries(client, &["goodbye", "hello"]));
        assert_failed_then_fixed(client);
    });
}

fn a_plugin_directorys_skill_is_checked_on_its_first_use(route: Route) {
    with_client(|client| {
        client.project.write("../manners/.claude-plugin/plugin.json", json!({"name": "manners"}).to_string());
        add_skill(client, "../manners/skills/greet/SKILL.md", "");
        let directory = client.project.home.join("manners");
        let arguments = ["--plugin-dir", directory.to_str().unwrap()];

        invoke_with(client, route, "manners:greet", &arguments, tries(client, &["goodbye", "hello"]));
        assert_failed_then_fixed(client);
    });
}

macro_rules! by_both_routes {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            #[ignore = "needs the Claude Code client"]
            fn through_the_skill_tool() {
                super::$test(super::Route::Tool);
            }

            #[test]
            #[ignore = "needs the Claude Code client"]
            fn typed() {
                super::$test(super::Route::Typed);
            }
        }
    )+};
}

by_both_routes!(
    a_missing_prerequisite_stops_the_skill,
    a_failing_check_sends_the_agent_back,
    three_failures_pause_the_run,
    a_forked_skill_is_checked,
    an_installed_plugins_skill_is_checked,
    a_plugin_directorys_skill_is_checked_on_its_first_use,
);

#[test]
#[ignore = "needs the Claude Code client"]
fn a_subagents_skill_is_checked_when_the_subagent_stops() {
    with_client(|client| {
        add_skill(client, IN_PROJECT, "");
        client.model.script("HELPER", [vec![skill("greet")], tries(client, &["goodbye", "hello"])].concat());
        let turn = client.converse("Greet", &[], [delegate("general-purpose", "HELPER, greet"), say("Greeted.")]);

        assert_has(&client.model.heard("HELPER")[3], WRONG);
        assert_eq!(turn.blocks("Stop"), 0);
        assert_failed_then_fixed(client);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_forked_skill_is_checked_when_the_terminal_runs_it_in_the_background() {
    with_client(|client| {
        add_skill(client, IN_PROJECT, "context: fork\n");
        client.model.script(MAIN, [skill("greet"), say("Launched.")]);
        client.model.script(BODY, tries(client, &["goodbye", "hello"]));
        let terminal = Terminal::open(client);
        terminal.submit("Greet them");
        terminal.wait_until("success", || client.rows(&["history"]).iter().any(|run| run["status"] == "succeeded"));

        assert_has(&client.model.heard(BODY)[2], WRONG);
        assert!(!client.model.heard(MAIN).concat().contains(WRONG));
        assert_failed_then_fixed(client);
    });
}
