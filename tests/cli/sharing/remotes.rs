//! Git as people have set it up, and remotes that fail.

use super::{Member, Team};
use crate::support::assert_has;

/// All that a person could notice of their repository.
fn state(member: &Member) -> Vec<String> {
    let files = ["index", "FETCH_HEAD", "HEAD", "shallow", "config"];
    let files = files.map(|name| format!("{:?}", std::fs::read(member.root.join(".git").join(name)).ok()));
    let asked = [&["for-each-ref"][..], &["--no-optional-locks", "status", "--porcelain"], &["log", "--all"]];
    asked.map(|arguments| member.git(arguments)).into_iter().chain(files).collect()
}

#[test]
fn every_kind_of_clone_shares_and_is_left_as_it_was() {
    for (hash, flags) in [("sha1", &["--depth=1"]), ("sha256", &["--depth=1"]), ("sha1", &["--filter=blob:none"])] {
        let team = Team::with_hash(hash);
        team.server().git(&["config", "uploadpack.allowFilter", "true"]);
        let members = ["a", "b"].map(|name| team.join_with(name, flags));
        team.server().git(&["tag", "later", "main"]);
        for member in &members {
            member.git(&["-c", "user.name=Dev", "-c", "user.email=dev@example.com", "tag", "-am", "local", "local"]);
            for setting in ["commit.gpgSign", "user.useConfigOnly", "push.followTags", "fetch.prune", "fetch.pruneTags"]
            {
                member.git(&["config", setting, "true"]);
            }
            member.git(&["config", "transfer.fsckObjects", "true"]);
            member.git(&["config", "remote.origin.mirror", "true"]);
            member.write("app.js", "staged\n");
            member.git(&["add", "app.js"]);
        }
        let before = members.each_ref().map(state);
        for round in ["first", "second"] {
            for member in &members {
                member.record(round);
                assert_eq!(member.call("push").ok().stderr, "");
            }
            for member in &members {
                let pulled = member.call("pull").ok();
                assert_eq!((&*pulled.stdout, &*pulled.stderr), ("origin: 1 run added, 0 updated\n", ""));
            }
        }
        assert_eq!(members.each_ref().map(state), before);
        assert_eq!(team.server().git(&["tag"]), "later");
    }
}

#[test]
fn a_remote_that_is_missing_or_refuses_gives_gits_message_and_loses_nothing() {
    let team = Team::new();
    let a = team.join("a");
    a.record("kept");
    for command in ["push ../missing.git", "pull ../missing.git"] {
        let said = a.call(command).exits(1).stderr;
        assert_has(&said, "does not appear to be a git repository");
        assert_has(&said, "error: ../missing.git could not be read");
    }
    team.server().install_hook("hooks/pre-receive", "echo only branches, please; exit 1");
    let said = a.call("push").exits(1).stderr;
    assert_has(&said, "only branches, please");
    assert_has(&said, "nothing is lost");
    assert_eq!(a.git(&["for-each-ref", "refs/pipeline/"]), "");

    std::fs::remove_file(team.remote.join("hooks/pre-receive")).unwrap();
    assert_has(&a.run("push"), "1 run sent");
}

#[test]
fn a_ref_that_was_deleted_or_set_back_is_filled_again() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    for step in ["one", "two"] {
        a.record(step);
        a.run("push");
    }
    b.run("pull");
    let name = &team.refs()[0];
    team.server().git(&["update-ref", name, &format!("{name}~")]);
    assert_has(&a.run("push"), "2 runs sent");
    team.server().git(&["update-ref", "-d", name]);
    a.record("three");
    assert_has(&a.run("push"), "3 runs sent");
    assert_eq!(b.run("pull"), "origin: 1 run added, 0 updated");

    for member in [&a, &b] {
        member.git(&["gc", "-q", "--prune=now"]);
    }
    a.record("four");
    assert_has(&a.run("push"), "1 run sent");
    assert_eq!(b.run("pull"), "origin: 1 run added, 0 updated");
}

#[test]
fn each_remote_gets_what_it_lacks() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    a.git(&["init", "-q", "--bare", "../second.git"]);
    a.git(&["remote", "add", "second", "../second.git"]);
    a.run("start p");
    a.run("push second");
    a.run("step complete test");
    a.record("later");
    assert_has(&a.run("push"), "origin: 2 runs sent");
    b.run("pull");
    assert_eq!(b.run("pull ../second.git"), "../second.git: 0 runs added, 0 updated");
    assert_eq!(b.column("SELECT DISTINCT status FROM runs"), ["succeeded"]);

    a.git(&["remote", "rename", "origin", "first"]);
    assert_has(&a.call("push").exits(1).stderr, "name one of: first, second");
    assert_eq!(a.run("push first"), "first: nothing new to send");
    a.git(&["remote", "remove", "second"]);
    a.git(&["config", "remote.first.pushurl", "../second.git"]);
    assert_has(&a.run("push"), "first: 2 runs sent");
    assert_eq!(a.run("push"), "first: nothing new to send");
    a.git(&["remote", "remove", "first"]);
    a.record("by-address");
    let by_address = a.program("pipeline", &["push", team.remote.to_str().unwrap()]).ok();
    assert_has(&by_address.stdout, "shop.git: 1 run sent");
    assert_eq!(by_address.stderr, "");
    assert_has(&a.call("pull").exits(1).stderr, "has no remote");
    assert_has(&a.call("pull -- --all").exits(2).stderr, "is no remote");
}

#[test]
fn a_pre_push_hook_can_push_the_runs_with_the_code() {
    let team = Team::new();
    let a = team.join("a");
    a.install_hook(".git/hooks/pre-push", "pipeline pull && pipeline push");
    a.record("work");
    a.commit("app.js", "third\n");
    a.git(&["push", "-q"]);
    assert_eq!(team.last_batch().len(), 1);
}
