//! A batch of runs that `pull` has fetched, and a file for `import`.

#![no_main]

use pipeline_history::model::run::Run;
use pipeline_history::model::time::Timestamp;
use pipeline_history::parsers::import::{self, history_line};
use pipeline_history::store::{Detail, Store};

thread_local! {
    static STORE: Store = {
        let path = std::env::temp_dir().join(format!("pipeline-fuzz-{}.db", std::process::id()));
        Store::create(&path).unwrap()
    };
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = import::check(bytes, Timestamp(1_800_000_000_000));
    for run in import::exported_runs(bytes).unwrap_or_default() {
        // Whatever is accepted can be stored, and is accepted again when it is passed on.
        let mut line = Vec::new();
        history_line::push(&mut line, &STORE.with(|store| stored(&run, store)));
        import::exported_runs(&line).unwrap();
    }
});

/// The transaction is rolled back, so that each input meets an empty history.
fn stored(run: &Run, store: &Store) -> Run {
    let writer = store.write().unwrap();
    writer.load(writer.insert(run).unwrap(), Detail::Whole).unwrap()
}
