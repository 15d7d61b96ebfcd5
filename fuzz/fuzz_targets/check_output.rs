//! What a check prints, from its bytes to the masked excerpt.

#![no_main]

use pipeline_history::model::secrets::{mask, mask_arguments, mask_name};
use pipeline_history::model::text::printable;
use pipeline_history::parsers::{Capture, summarize};

const SECRET: &str = "Example7Example7Example7Example7";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    mask_name(&text);
    mask_arguments(&text.split(' ').take(20).map(str::to_owned).collect::<Vec<_>>());

    let (before, after) = bytes.split_at(bytes.len() / 2);
    let masked = masked_output(&[before, format!("\nghp_{SECRET}\n").as_bytes(), after]);
    assert!(!masked.contains(SECRET) || text.contains("Example7"), "a token was not masked in {masked:?}");

    let masked = masked_output(&[bytes]);
    for limit in [100, 3000] {
        let excerpt = summarize(&masked, limit, None).text;
        assert!(excerpt.chars().count() <= limit, "{excerpt:?} is longer than {limit}");
        assert_eq!(printable(&excerpt), excerpt);
    }
});

fn masked_output(chunks: &[&[u8]]) -> String {
    let mut capture = Capture::default();
    chunks.iter().for_each(|chunk| capture.push(chunk));
    mask(&printable(&capture.text())).into_owned()
}
