//! However a transcript is cut up between readings, each response counts once.

use std::collections::BTreeMap;
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use super::attempts::assert_totals_agree;
use super::{Session, append, configured, sql, with};

#[derive(Debug, Clone)]
enum Line {
    /// One block of a response, with the output so far.
    Block {
        response: u32,
        output: u32,
    },
    /// A tool's result of that many bytes, which quotes a response.
    Result(usize),
    Broken,
}

fn line() -> impl Strategy<Value = Line> {
    prop_oneof![
        6 => (1..8u32, 0..5u32).prop_map(|(response, output)| Line::Block { response, output: output * 12_500 }),
        2 => (0..200_000usize).prop_map(Line::Result),
        1 => Just(Line::Broken),
    ]
}

fn text(line: &Line, session: &Session) -> String {
    match *line {
        Line::Block { response, output } => {
            format!("{}\n", with(session.response(response), [("/message/usage/output_tokens", json!(output))]))
        }
        Line::Result(size) => {
            format!(
                "{}\n",
                json!({"type": "user", "content": format!("{}{}", "é".repeat(size / 2), session.response(9))})
            )
        }
        Line::Broken => format!("{:.90}\n", session.response(9).to_string()),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..ProptestConfig::default() })]

    /// At each cut the file holds all the bytes before it, so a cut before the last one shortens the file.
    #[test]
    fn reading_in_any_pieces_gives_what_the_lines_say(lines in vec(line(), 0..24), cuts in vec(any::<Index>(), 0..6)) {
        let project = configured();
        let session = Session::new(&project, "A");
        session.run(3, "start");
        session.run(5, "step start build");
        let whole: String = lines.iter().map(|line| text(line, &session)).collect();
        append(&session.main, "");
        for end in cuts.iter().map(|cut| cut.index(whole.len() + 1)).chain([whole.len()]) {
            fs::write(&session.main, &whole.as_bytes()[..end]).unwrap();
            prop_assert_eq!(session.hook("StopFailure", 10).ok().stderr, "");
        }

        let mut largest = BTreeMap::new();
        for line in &lines {
            if let Line::Block { response, output } = *line {
                largest.entry(response).and_modify(|known| *known = output.max(*known)).or_insert(output);
            }
        }
        let expected: Vec<_> = largest.iter().map(|(response, output)| format!("{response},{output}")).collect();
        prop_assert_eq!(sql(&project, "SELECT unixepoch(at) % 60, output_tokens FROM responses ORDER BY at"), expected);
        assert_totals_agree(&project);
    }
}
