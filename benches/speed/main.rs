//! `cargo bench -- generate RUNS FILE` writes a seeded history.

mod history;

use pipeline_history::model::time::Timestamp;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [command, runs, file] = &arguments[..]
        && command == "generate"
    {
        let now = Timestamp(chrono::Utc::now().timestamp_millis());
        history::generate(file.as_ref(), runs.parse().expect("a number of runs"), now).expect("a new history");
    }
}
