-- These tables are private; the views are the public interface. Times are milliseconds since 1970, UTC.
-- kind, status, evidence, source, phase and outcome hold the codes of the enums in src/model.
-- Every process parses these statements on open, so remarks stay outside them.

-- A running or failed run lapses at expires_at. Readers work that out; nothing has to be written.
CREATE TABLE run (
  id INTEGER PRIMARY KEY,
  started_at INTEGER NOT NULL,
  status INTEGER NOT NULL,
  kind INTEGER NOT NULL,
  expires_at INTEGER,
  ended_at INTEGER,
  updated_at INTEGER NOT NULL,
  paused_at INTEGER,
  paused_ms INTEGER NOT NULL,
  observed INTEGER NOT NULL,
  imported INTEGER NOT NULL,
  uuid TEXT NOT NULL,
  pipeline TEXT NOT NULL,
  project_type TEXT,
  user TEXT,
  project TEXT,
  branch TEXT,
  revision TEXT,
  session_id TEXT,
  label TEXT,
  reason TEXT
);
-- Serves --run, show and import. The id is kept as text so that a query on the views can use this too.
CREATE UNIQUE INDEX run_by_uuid ON run (uuid);
-- Serves history and the time filters.
CREATE INDEX run_by_start ON run (started_at);

CREATE TABLE step (
  run INTEGER NOT NULL,
  position INTEGER NOT NULL,
  status INTEGER NOT NULL,
  optional INTEGER NOT NULL,
  name TEXT NOT NULL,
  PRIMARY KEY (run, position)
) WITHOUT ROWID;

-- A skip of a step that was not in progress is a row with no number.
-- The step's name is repeated so that statistics and exports read one table.
-- errors is a JSON array and metadata a JSON object; both are NULL when empty.
CREATE TABLE attempt (
  run INTEGER NOT NULL,
  position INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  step TEXT NOT NULL,
  number INTEGER,
  status INTEGER NOT NULL,
  evidence INTEGER,
  started_at INTEGER,
  ended_at INTEGER,
  duration_ms INTEGER,
  paused_ms INTEGER NOT NULL,
  reason TEXT,
  errors TEXT,
  metadata TEXT,
  PRIMARY KEY (run, position, seq)
) WITHOUT ROWID;

-- Append-only.
CREATE TABLE check_result (
  run INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  position INTEGER NOT NULL,
  attempt INTEGER,
  phase INTEGER NOT NULL,
  outcome INTEGER NOT NULL,
  type INTEGER NOT NULL,
  name TEXT NOT NULL,
  fingerprint INTEGER,
  started_at INTEGER NOT NULL,
  duration_ms INTEGER NOT NULL,
  exit_code INTEGER,
  command TEXT,
  message TEXT,
  output TEXT,
  PRIMARY KEY (run, seq)
) WITHOUT ROWID;

-- Append-only. Most rows of a history are here, so they are kept short: the time counts from the run's started_at,
-- and session is NULL for the run's own session_id and '' for none.
CREATE TABLE event (
  run INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  since_start INTEGER NOT NULL,
  kind INTEGER NOT NULL,
  source INTEGER NOT NULL,
  position INTEGER,
  attempt INTEGER,
  session TEXT,
  detail TEXT,
  PRIMARY KEY (run, seq)
) WITHOUT ROWID;

-- What `db prune` removed, and who asked.
CREATE TABLE pruning (
  id INTEGER PRIMARY KEY,
  at INTEGER NOT NULL,
  cutoff INTEGER NOT NULL,
  runs INTEGER NOT NULL,
  user TEXT
);

-- The rest is working state, not history: it is never exported, and goes some time after its run has closed.

-- Ownership and loop counts. A run is active while it is open, or its success has not been reported. control is JSON.
CREATE TABLE live (
  run INTEGER PRIMARY KEY,
  active INTEGER NOT NULL,
  tree TEXT NOT NULL,
  owner TEXT,
  control TEXT NOT NULL
);
-- Serves every hook event and command that looks for the current run.
CREATE INDEX live_by_tree ON live (tree) WHERE active;

-- The work tree as it was when a step began; position -1 is the start of the run.
CREATE TABLE baseline (
  run INTEGER NOT NULL,
  position INTEGER NOT NULL,
  files BLOB NOT NULL,
  PRIMARY KEY (run, position)
);

CREATE TABLE session (
  id TEXT PRIMARY KEY,
  updated_at INTEGER NOT NULL,
  ended INTEGER NOT NULL,
  blocks INTEGER NOT NULL,
  prerequisites TEXT
) WITHOUT ROWID;

-- What is known about the current-run file at each path.
CREATE TABLE state_file (
  path TEXT PRIMARY KEY,
  shown_run INTEGER,
  observed_run INTEGER,
  observed_hash INTEGER,
  written INTEGER NOT NULL,
  warned INTEGER NOT NULL
) WITHOUT ROWID;
