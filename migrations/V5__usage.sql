-- What many responses have in common. price is a hash of the price that their costs were worked out with.
CREATE TABLE response_source (
  id INTEGER PRIMARY KEY,
  session_id TEXT NOT NULL,
  kind INTEGER NOT NULL,
  model TEXT NOT NULL,
  user TEXT,
  project TEXT,
  branch TEXT,
  imported INTEGER NOT NULL,
  price INTEGER
);
-- Serves the hook, which deals with one session.
CREATE INDEX source_by_session ON response_source (session_id);

-- One response of a model. id is a hash of its ids in the transcript. position and seq name an attempt of the run.
CREATE TABLE response (
  source INTEGER NOT NULL,
  at INTEGER NOT NULL,
  id INTEGER NOT NULL,
  run INTEGER,
  position INTEGER,
  seq INTEGER,
  input_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  cache_write_tokens INTEGER NOT NULL,
  cache_write_1h_tokens INTEGER NOT NULL,
  cache_read_tokens INTEGER NOT NULL,
  web_searches INTEGER NOT NULL,
  fast INTEGER NOT NULL,
  us_only INTEGER NOT NULL,
  cost_usd REAL,
  PRIMARY KEY (source, at, id)
) WITHOUT ROWID;
-- Keeps a response that is in several transcripts from being counted twice.
CREATE UNIQUE INDEX response_by_id ON response (id);
-- Serves a run's totals, its export and its deletion.
CREATE INDEX response_by_run ON response (run) WHERE run NOTNULL;
-- Serves finding the runs that a session's responses may belong to.
CREATE INDEX run_by_session ON run (session_id) WHERE NOT imported;

-- Working state: how far each transcript has been read. The client moves files, so they are not known by their paths.
CREATE TABLE bookmark (
  session_id TEXT NOT NULL,
  file TEXT NOT NULL,
  updated_at INTEGER NOT NULL,
  state TEXT NOT NULL,
  PRIMARY KEY (session_id, file)
) WITHOUT ROWID;

CREATE VIEW responses AS SELECT
printf('%016x',r.id) response_id,
strftime('%Y-%m-%dT%H:%M:%fZ',at/1e3,'unixepoch') at,
s.session_id session_id,
CASE s.kind WHEN 0 THEN 'main' WHEN 1 THEN 'subagent' WHEN 2 THEN 'compaction' ELSE 'advisor' END kind,
s.model model,s.user user,s.project project,s.branch branch,
uuid run_id,pipeline,step,number attempt,
r.input_tokens input_tokens,r.output_tokens output_tokens,
r.cache_write_tokens cache_write_tokens,r.cache_read_tokens cache_read_tokens,
web_searches,r.cost_usd cost_usd
FROM response r JOIN response_source s ON s.id=source LEFT JOIN run ON run.id=r.run
LEFT JOIN attempt a ON (a.run,a.position,a.seq)=(r.run,r.position,r.seq);
