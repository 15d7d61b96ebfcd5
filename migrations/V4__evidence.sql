-- Statistics are read from the tables, so their cache goes.
DROP TRIGGER run_updated;
DROP TRIGGER run_deleted;
DROP TABLE digest;

-- state is JSON.
ALTER TABLE session RENAME prerequisites TO state;
UPDATE session SET state = json_object('prerequisites', json(ifnull(state, '{}')));

-- The code that an attempt ended on, or that a check ran on. All three are NULL where no snapshot was taken.
ALTER TABLE attempt ADD snapshot TEXT;
ALTER TABLE attempt ADD head_commit TEXT;
ALTER TABLE attempt ADD dirty INTEGER;
ALTER TABLE check_result ADD snapshot TEXT;
ALTER TABLE check_result ADD head_commit TEXT;
ALTER TABLE check_result ADD dirty INTEGER;
ALTER TABLE check_result ADD check_hash INTEGER;

-- Time spent waiting for a person, and the part of the working time that went to checks. NULL where nobody measured.
-- waiting_at is set while a run waits. metadata is a JSON object, NULL when empty.
ALTER TABLE attempt ADD waiting_ms INTEGER;
ALTER TABLE attempt ADD check_ms INTEGER;
ALTER TABLE run ADD waiting_ms INTEGER;
ALTER TABLE run ADD waiting_at INTEGER;
ALTER TABLE run ADD metadata TEXT;

-- Totals of the model's responses. All are NULL where none is known.
ALTER TABLE attempt ADD model TEXT;
ALTER TABLE attempt ADD input_tokens INTEGER;
ALTER TABLE attempt ADD output_tokens INTEGER;
ALTER TABLE attempt ADD cache_write_tokens INTEGER;
ALTER TABLE attempt ADD cache_read_tokens INTEGER;
ALTER TABLE attempt ADD cost_usd REAL;
ALTER TABLE run ADD model TEXT;
ALTER TABLE run ADD input_tokens INTEGER;
ALTER TABLE run ADD output_tokens INTEGER;
ALTER TABLE run ADD cache_write_tokens INTEGER;
ALTER TABLE run ADD cache_read_tokens INTEGER;
ALTER TABLE run ADD cost_usd REAL;

-- user is set for a person's decision.
ALTER TABLE event ADD actor INTEGER;
ALTER TABLE event ADD user TEXT;

-- Working state: the files on which a check has failed. content is '' for a file that had been deleted.
CREATE TABLE failed_file (
  check_key INTEGER NOT NULL,
  path TEXT NOT NULL,
  content TEXT NOT NULL,
  original TEXT,
  fixed INTEGER NOT NULL,
  at INTEGER NOT NULL,
  PRIMARY KEY (check_key, path, content)
) WITHOUT ROWID;

-- Snapshots are git trees now. A run that is open compares with the commit that it started on.
DROP TABLE baseline;

-- tree starts from the main checkout if it lies inside, so that a repository can be moved. root starts from tree.
-- state is JSON. No pass is carried over, since nothing says which code it was about.
CREATE TABLE live_run (
  run INTEGER PRIMARY KEY,
  active INTEGER NOT NULL,
  tree TEXT NOT NULL,
  root TEXT NOT NULL,
  owner TEXT,
  state TEXT NOT NULL
);
-- Serves every hook event and command that looks for the current run.
CREATE INDEX active_runs ON live_run (run) WHERE active;

INSERT INTO live_run SELECT run, active, tree, substr(control ->> 'root', length(tree) + 2), owner, json_object(
  'mode', json(CASE
    WHEN control ->> 'role' = 'Pipeline' THEN json_object('Pipeline', json_object('looping', control -> 'looping'))
    WHEN control -> '$.role.Tasks' NOTNULL THEN json_object('Tasks', json_object(
      'file', control -> '$.role.Tasks.file',
      'gate_hash', control -> 'task_checks'))
    WHEN control -> '$.role.Ralph' NOTNULL THEN json_object('External', json_object(
      'file', (control ->> '$.role.Ralph.spec') || '/tasks.md',
      'gate_hash', control -> 'task_checks',
      'command', '/ralph-specum:implement',
      'seen_state', control -> '$.role.Ralph.seen_state',
      'counted', control -> '$.role.Ralph.counted',
      'dismissed', control -> '$.role.Ralph.dismissed'))
    ELSE control -> 'role' END),
  'gates', json((
    SELECT json_group_object(CAST(position AS TEXT), json_object(
      'hash', control -> format('$.watches."%d".digest', position),
      'worker', control -> format('$.watches."%d".worker', position),
      'tick', control -> format('$.ticks."%d"', position),
      'forgiven', ifnull(control ->> format('$.forgiven."%d"', position), 0)))
    FROM step WHERE step.run = live.run AND coalesce(
      control -> format('$.watches."%d"', position),
      control -> format('$.ticks."%d"', position),
      control -> format('$.forgiven."%d"', position)) NOTNULL)),
  'pause', control -> 'pause',
  'counts', control -> 'counts',
  'warned', control -> 'warned',
  'released', control -> 'released',
  'closed_by', control -> 'closed_by',
  'retired', control -> 'retired',
  'reported', control -> 'reported')
FROM live;
DROP TABLE live;

-- An attempt in progress reads as stopped once its run has ended, as in StepStatus::shown.
DROP VIEW steps;
CREATE VIEW steps AS SELECT
uuid run_id,
CASE kind WHEN 0 THEN 'steps' WHEN 1 THEN 'tasks' WHEN 2 THEN 'skill' ELSE 'turn' END kind,
pipeline,project_type,user,project,branch,revision "commit",step,number attempt,
CASE a.status WHEN 1 THEN 'completed' WHEN 2 THEN 'failed' WHEN 4 THEN 'skipped'
ELSE iif(run.status=3 OR run.status=0 AND ifnull(expires_at>round((julianday()-2440587.5)*864e5),1),'in_progress','stopped') END status,
CASE evidence WHEN 0 THEN 'claimed' WHEN 1 THEN 'executed' WHEN 2 THEN 'checked' END evidence,
strftime('%Y-%m-%dT%H:%M:%fZ',a.started_at/1e3,'unixepoch') started_at,
strftime('%Y-%m-%dT%H:%M:%fZ',a.ended_at/1e3,'unixepoch') ended_at,
duration_ms,
ifnull(json_array_length(errors),0) error_count,
json_extract(errors,'$[#-1].code') error_code,
json_extract(errors,'$[#-1].message') error_message,
a.metadata metadata,a.reason reason,snapshot,head_commit,dirty,a.waiting_ms waiting_ms,check_ms,
a.model model,a.input_tokens input_tokens,a.output_tokens output_tokens,
a.cache_write_tokens cache_write_tokens,a.cache_read_tokens cache_read_tokens,a.cost_usd cost_usd
FROM run JOIN attempt a ON a.run=id;

-- a is each of the step's attempts, and z its last.
CREATE VIEW step_totals AS SELECT
uuid run_id,
CASE kind WHEN 0 THEN 'steps' WHEN 1 THEN 'tasks' WHEN 2 THEN 'skill' ELSE 'turn' END kind,
pipeline,project_type,user,project,branch,revision "commit",name step,
CASE s.status WHEN 0 THEN 'pending' WHEN 1 THEN 'completed' WHEN 2 THEN 'failed' WHEN 4 THEN 'skipped'
ELSE iif(run.status=3 OR run.status=0 AND ifnull(expires_at>round((julianday()-2440587.5)*864e5),1),'in_progress','stopped') END status,
CASE z.evidence WHEN 0 THEN 'claimed' WHEN 1 THEN 'executed' WHEN 2 THEN 'checked' END evidence,
count(a.number) attempts,count(iif(a.status=2,1,NULL)) failures,
strftime('%Y-%m-%dT%H:%M:%fZ',min(a.started_at)/1e3,'unixepoch') started_at,
strftime('%Y-%m-%dT%H:%M:%fZ',z.ended_at/1e3,'unixepoch') ended_at,
sum(a.duration_ms) duration_ms,sum(a.duration_ms*(a.number>1 IS TRUE)) retry_ms,
sum(a.waiting_ms) waiting_ms,sum(a.check_ms) check_ms,z.metadata metadata,
(SELECT model FROM attempt WHERE run=id AND position=s.position AND model NOTNULL
GROUP BY 1 ORDER BY total(cost_usd) DESC,1) model,
sum(a.input_tokens) input_tokens,sum(a.output_tokens) output_tokens,
sum(a.cache_write_tokens) cache_write_tokens,sum(a.cache_read_tokens) cache_read_tokens,
iif(count(a.model)=count(a.cost_usd),sum(a.cost_usd),NULL) cost_usd,
iif(z.status=1,1,0) completed
FROM run JOIN step s ON s.run=id LEFT JOIN attempt a USING(run,position)
LEFT JOIN attempt z ON (z.run,z.position,z.seq)=(id,s.position,(SELECT max(seq) FROM attempt WHERE run=id AND position=s.position))
GROUP BY uuid,s.position;

DROP VIEW checks;
CREATE VIEW checks AS SELECT
uuid run_id,
pipeline,user,project,branch,revision "commit",s.name step,attempt,c.name "check",
json_extract('["file_exists","dependency_installed","tests_pass","lint_pass","type_check","coverage_threshold","schema_valid","custom_command"]','$['||type||']') check_type,
iif(phase,'post','pre') phase,
json_extract('["failed","passed","skipped","timeout","warning","error"]','$['||outcome||']') outcome,
strftime('%Y-%m-%dT%H:%M:%fZ',c.started_at/1e3,'unixepoch') started_at,
duration_ms,exit_code,command,message,output,
iif(fingerprint ISNULL,NULL,printf('%016x',fingerprint)) fingerprint,
snapshot,head_commit,dirty
FROM run JOIN check_result c ON c.run=id LEFT JOIN step s USING(run,position);

DROP VIEW events;
CREATE VIEW events AS SELECT
uuid run_id,
pipeline,seq+1 seq,
strftime('%Y-%m-%dT%H:%M:%fZ',(started_at+since_start)/1e3,'unixepoch') at,
json_extract('["run_started","run_succeeded","run_failed","run_abandoned","run_cancelled","run_paused","run_resumed","run_reopened","run_adopted","step_started","step_completed","step_failed","step_skipped","step_annotated","step_added","step_renamed","step_reset","task_ticked","blocked","released","denied","session_ended","stop_failed","step_deferred"]','$['||e.kind||']') event,
CASE source WHEN 0 THEN 'cli' WHEN 1 THEN 'hook' ELSE 'file' END source,
nullif(ifnull(session,session_id),'') session_id,
name step,attempt,detail,
CASE actor WHEN 0 THEN 'agent' WHEN 1 THEN 'terminal' END actor,e.user user
FROM run JOIN event e ON e.run=id LEFT JOIN step USING(run,position);

-- A running run that has expired reads as abandoned at its last event, as in Run::apply_expiry. z is Run::last_tree.
DROP VIEW runs;
CREATE VIEW runs AS SELECT
uuid run_id,
CASE kind WHEN 0 THEN 'steps' WHEN 1 THEN 'tasks' WHEN 2 THEN 'skill' ELSE 'turn' END kind,
pipeline,label,project_type,
json_extract('["running","succeeded","failed","paused","abandoned","cancelled"]','$['||iif(lapsed,4,r.status)||']') status,
iif(lapsed,'expired',r.reason) reason,
strftime('%Y-%m-%dT%H:%M:%fZ',r.started_at/1e3,'unixepoch') started_at,
strftime('%Y-%m-%dT%H:%M:%fZ',ended/1e3,'unixepoch') ended_at,
ended-r.started_at-r.paused_ms-ifnull(waited,0) duration_ms,
r.paused_ms paused_ms,session_id,user,project,branch,revision "commit",waited waiting_ms,r.metadata metadata,
r.model model,r.input_tokens input_tokens,r.output_tokens output_tokens,
r.cache_write_tokens cache_write_tokens,r.cache_read_tokens cache_read_tokens,r.cost_usd cost_usd,
snapshot,head_commit,dirty
FROM (SELECT *,iif(lapsed,updated_at,ended_at) ended,
iif(lapsed AND waiting_at NOTNULL,ifnull(waiting_ms,0)+max(updated_at-waiting_at,0),waiting_ms) waited
FROM (SELECT *,status=0 AND expires_at<=round((julianday()-2440587.5)*864e5) lapsed FROM run)) r
LEFT JOIN attempt z ON z.run=id AND (z.position,z.seq)=(SELECT position,seq FROM attempt
WHERE run=id AND snapshot NOTNULL ORDER BY ended_at DESC,1 DESC,2 DESC);
