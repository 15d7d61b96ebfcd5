#!/usr/bin/env python3
"""Fills fuzz/corpus from the repository's samples and from the texts in its tests."""

import hashlib
import json
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LITERAL = re.compile(r'r(#+)"(.*?)"\1|(?<!\')"((?:[^"\\]|\\.)*)"', re.DOTALL)
ESCAPES = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"', r"\x1b": "\x1b"}


def files(*patterns):
    return [path.read_text(errors="replace") for pattern in patterns for path in ROOT.glob(pattern)]


def literals(*patterns):
    for source in files(*patterns):
        for _, raw, text in LITERAL.findall(source):
            for escape, character in ESCAPES.items():
                text = text.replace(escape, character)
            yield raw or text


def blocks(*patterns):
    return [block for page in files(*patterns) for block in re.findall(r"```(?:markdown|json)\n(.*?)```", page, re.DOTALL)]


def pieces(texts, length):
    for text in texts:
        lines = text.splitlines(keepends=True)
        yield from ("".join(lines[start : start + length]) for start in range(0, len(lines), length))


SEEDS = {
    "task_list": [*literals("src/workspace/tasks/**/*.rs", "tests/cli/run/task_*.rs"), *blocks("docs/*.md")],
    "transcript": [*pieces(files("fuzz/transcript.jsonl"), 1), *pieces(files("fuzz/transcript.jsonl"), 4)],
    "check_output": [
        *pieces(files("tests/output/*.txt"), 20),
        *literals("src/model/secrets/*.rs", "src/checks/output/*.rs"),
    ],
    "history": [
        *pieces(files("tests/fixtures/*.jsonl"), 1),
        *(json.dumps(json.loads(line), indent=1) for line in pieces(files("tests/fixtures/v3.jsonl"), 1)),
        *blocks("docs/*.md"),
    ],
}

for target, seeds in SEEDS.items():
    corpus = ROOT / "fuzz/corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (corpus / hashlib.sha1(seed.encode()).hexdigest()).write_bytes(seed.encode())
