//! The statistics cache never changes an answer, and never gets in the way.

use std::cmp::Reverse;
use std::time::Duration;

use fastrand::Rng;
use pipeline_history::error::Result;
use pipeline_history::model::run::Run;
use pipeline_history::model::transition::Notes;
use pipeline_history::store::transfer::LongJob;
use pipeline_history::store::{Detail, RunKey, Writer};

use super::fixture::{History, NOW, attempt, begin, change, column, error, random_run, rows, time};
use super::naive::{FILTERS, Naive};

fn cached_blocks(history: &History) -> u32 {
    history.connection().query_row("SELECT count(*) FROM digest WHERE id % 100 = 0", [], |row| row.get(0)).unwrap()
}

/// The runs as the tables have them now.
fn stored(history: &History) -> Vec<(RunKey, Run)> {
    let (connection, store) = (history.connection(), history.store());
    let mut statement = connection.prepare("SELECT id FROM run ORDER BY id").unwrap();
    let keys = statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap);
    keys.map(|key| (key, store.load(key, Detail::Whole).unwrap())).collect()
}

fn add(history: &History, random: &mut Rng, count: usize) {
    history.add(&(0..count).map(|_| random_run(random)).collect::<Vec<_>>());
}

/// Moves the next key on, so that a few runs span many blocks.
fn skip_keys(history: &History, count: i64) {
    let mut run = begin("ci", &[], time(NOW));
    run.events.clear();
    let key = history.add(&[run])[0];
    history.connection().execute("UPDATE run SET id = id + ? WHERE id = ?", (count, key)).unwrap();
}

fn delete(history: &History, from: RunKey, to: RunKey) {
    for (table, key) in [("run", "id"), ("step", "run"), ("attempt", "run"), ("check_result", "run"), ("event", "run")]
    {
        history.connection().execute(&format!("DELETE FROM {table} WHERE {key} BETWEEN ? AND ?"), (from, to)).unwrap();
    }
}

fn update(history: &History, key: RunKey, random: &mut Rng) {
    let store = history.store();
    let writer = store.write().unwrap();
    let mut run = writer.load(key, Detail::Attempts).unwrap();
    let before = run.steps.clone();
    if !before.is_empty() {
        (0..4).for_each(|_| change(&mut run, random));
        writer.update(key, &before, &run).unwrap();
        writer.commit().unwrap();
    }
}

#[test]
fn answers_equal_a_plain_scan_after_random_writes_imports_and_deletions() {
    let mut random = Rng::with_seed(3);
    let history = History::of(&[]);
    for _ in 0..3 {
        add(&history, &mut random, 60);
        skip_keys(&history, 8100);
    }
    let mut rounds_with_a_cache = 0;
    for round in 0..32 {
        let runs = stored(&history);
        let place = random.usize(0..runs.len());
        let (key, run) = &runs[place];
        match round % 8 {
            0 => add(&history, &mut random, 40),
            1 | 2 => update(&history, *key, &mut random),
            3 => delete(&history, *key, runs[(place + 20).min(runs.len() - 1)].0),
            // A later export of a run takes its place.
            4 => {
                delete(&history, *key, *key);
                history.add(&[Run { run_id: run.run_id, imported: true, ..random_run(&mut random) }]);
                history.store().refresh_statistics();
            }
            // The keys of the newest runs are given out again.
            5 => {
                delete(&history, runs[runs.len() - 70].0, RunKey(i64::MAX));
                add(&history, &mut random, 90);
            }
            6 => skip_keys(&history, random.i64(300..9000)),
            _ => drop(history.connection().execute("DELETE FROM digest WHERE id % 7 = ?", [random.u32(0..7)])),
        }
        let runs: Vec<_> = stored(&history).into_iter().map(|(_, run)| run).collect();
        let all = Naive::new(&runs, "");
        all.agrees(&history, "durations", "pipeline,step");
        all.agrees(&history, "failures", "type,code");
        let some = Naive::new(&runs, FILTERS[round % FILTERS.len()]);
        some.agrees(&history, "failures", "week,user");
        some.agrees(&history, "flaky", "check");
        rounds_with_a_cache += u32::from(cached_blocks(&history) >= 2);
    }
    assert!(rounds_with_a_cache >= 24, "{rounds_with_a_cache}");
}

/// Long enough to be read on several threads, with enough names to be cut into shares, and too many runs to walk.
#[test]
fn a_long_history_gives_the_same_answers_in_the_same_order() {
    let mut random = Rng::with_seed(7);
    let history = History::of(&[]);
    for _ in 0..11 {
        let titles = (0..3600).filter(|_| random.bool()).map(|task| format!("{} Add the form #{task}", task % 7));
        let titles: Vec<_> = titles.collect();
        let mut tasks =
            begin("tasks", &titles.iter().map(String::as_str).collect::<Vec<_>>(), time("2027-03-15T00:00:00Z"));
        for task in 0..titles.len() {
            let notes = if random.u8(0..9) == 0 { error(Some("A"), "boom") } else { Notes::default() };
            attempt(&mut tasks, task, random.i64(0..9000), notes);
        }
        history.add(&[tasks]);
        add(&history, &mut random, 200);
        skip_keys(&history, 8100);
    }
    let runs: Vec<_> = stored(&history).into_iter().map(|(_, run)| run).collect();
    let agrees = |filter| {
        let naive = Naive::new(&runs, filter);
        assert!(naive.agrees(&history, "durations", "pipeline,step") > 2000);
        naive.agrees(&history, "failures", "step,user,code");
        naive.agrees_on_history(&history, 0);
    };
    Naive::new(&runs, "").agrees_on_history(&history, 0);
    assert_eq!(cached_blocks(&history), 0, "a plain listing has no use for the cache");

    // With a writer in the way, the threads have to build the blocks themselves.
    let store = history.store();
    let writer = store.write().unwrap();
    agrees("--since 2027-02-01");
    assert_eq!(cached_blocks(&history), 0);
    drop(writer);
    agrees("");
    assert!(cached_blocks(&history) >= 11);
    Naive::new(&runs, "--commit ab,cd5").agrees_on_history(&history, 0);
    Naive::new(&runs, "").agrees_on_history(&history, 100_000);
    // A table that is put together on several threads is the one that a walk gives.
    let table = |limit: &str| history.ask(&format!("history -n {limit}")).ok().stdout;
    assert!(table("0") == table("9999") && table("0").lines().count() == 1 + runs.len());

    // No thread can have a stack of this size.
    let alone = history.ask("failures --by step --format json").env("RUST_MIN_STACK", "1000000000000000000");
    let mut all = history.rows("failures --by step");
    assert!(rows(alone) == all);
    assert!(column(&all, "step").is_sorted_by(|a, b| a < b));
    all.sort_by_key(|row| Reverse(row["failures"].as_u64()));
    assert_eq!(history.rows("failures --by step -n 500"), all[..500]);
}

#[test]
fn answers_follow_real_imports_and_prunings() {
    let mut random = Rng::with_seed(6);
    let (source, team) = (History::of(&[]), History::of(&[]));
    add(&source, &mut random, 400);
    let file = source.sandbox.path("runs.jsonl");
    let import = || {
        source.ask("export history -o runs.jsonl").ok();
        team.sandbox.pipeline(&["import", file.to_str().unwrap()]).at(NOW).ok();
    };
    let agrees = |history: &History| {
        assert_eq!(cached_blocks(history), 1);
        let runs: Vec<_> = stored(history).into_iter().map(|(_, run)| run).collect();
        Naive::new(&runs, "").agrees(history, "durations", "pipeline,step");
        Naive::new(&runs, "").agrees(history, "failures", "user,code");
    };
    import();
    agrees(&team);
    (1..20).for_each(|key| update(&source, RunKey(key * 7), &mut random));
    import();
    agrees(&team);
    team.ask("db prune --before 70d --yes").ok();
    assert!(stored(&team).len() < 400);
    agrees(&team);
}

/// Adds runs and, for some turns, deletes one now and then from the block that is being built.
struct Churn<'a> {
    history: &'a History,
    random: Rng,
    turns: u32,
}

impl LongJob for Churn<'_> {
    fn step(&mut self, writer: &Writer) -> Result<bool> {
        if self.turns == 0 {
            (0..400).try_for_each(|_| writer.insert(&random_run(&mut self.random)).map(drop))?;
        } else if self.turns == 1 {
            writer.delete(RunKey(self.random.i64(1..300)))?;
        }
        std::thread::sleep(Duration::from_millis(if self.turns == 0 { 250 } else { 10 }));
        Ok(self.turns < 2 || (self.turns < 20 && !has_a_header(self.history)))
    }

    fn before_commit(&mut self, _: &Writer) -> Result<()> {
        self.turns += 1;
        Ok(())
    }
}

fn has_a_header(history: &History) -> bool {
    history
        .connection()
        .prepare("SELECT 1 FROM digest WHERE id = 0 AND typeof(data) = 'blob'")
        .unwrap()
        .exists([])
        .unwrap()
}

#[test]
fn a_long_job_saves_blocks_as_it_goes_but_none_that_it_has_changed_since() {
    let history = History::of(&[]);
    history.store().in_turns(&mut Churn { history: &history, random: Rng::with_seed(8), turns: 0 }).unwrap();
    assert!(has_a_header(&history));
    let runs: Vec<_> = stored(&history).into_iter().map(|(_, run)| run).collect();
    assert!(runs.len() < 400);
    Naive::new(&runs, "").agrees(&history, "failures", "pipeline,step");
}

#[test]
fn a_query_neither_waits_for_a_writer_nor_needs_to_write() {
    let mut random = Rng::with_seed(4);
    let runs: Vec<_> = (0..400).map(|_| random_run(&mut random)).collect();
    let (history, naive) = (History::of(&runs), Naive::new(&runs, ""));
    let store = history.store();
    let writer = store.write().unwrap();
    naive.agrees(&history, "durations", "step");
    assert_eq!(cached_blocks(&history), 0);

    drop(writer);
    naive.agrees(&history, "durations", "step");
    assert_eq!(cached_blocks(&history), 1);

    // Damage that would still decode, first in the columns and then in the header too.
    for rows in ["id > 0", "id = 0"] {
        let sql = format!("UPDATE digest SET data = CAST(x'01' || substr(data, 2) AS BLOB) WHERE {rows}");
        history.connection().execute(&sql, []).unwrap();
        naive.agrees(&history, "durations", "step");
        naive.agrees(&history, "failures", "user");
    }
}

#[test]
fn the_names_of_deleted_runs_leave_the_cache() {
    let history = History::of(&[]);
    add(&history, &mut Rng::with_seed(5), 400);
    history.store().refresh_statistics();
    assert_eq!(cached_blocks(&history), 1);
    delete(&history, RunKey(0), RunKey(390));
    // As a long job leaves it when it ends before the block has been built again.
    history.connection().execute("INSERT INTO digest VALUES (0, 400, 'stake')", []).unwrap();
    history.store().refresh_statistics();
    assert!(!history.connection().prepare("SELECT 1 FROM digest").unwrap().exists([]).unwrap());
}
