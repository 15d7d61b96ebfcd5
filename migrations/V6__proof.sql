-- The project's root and the files that a snapshot left out, as JSON. NULL for a whole tree, seen from its top.
ALTER TABLE attempt ADD scope TEXT;
ALTER TABLE check_result ADD scope TEXT;
-- These two serve verify, which lists the scopes and then looks a commit's content up in each.
CREATE INDEX result_by_content ON check_result (scope, fingerprint) WHERE snapshot NOTNULL;
CREATE INDEX attempt_by_content ON attempt (scope, snapshot) WHERE snapshot NOTNULL;

-- The person who approved, rejected or skipped it.
ALTER TABLE attempt ADD decided_by TEXT;

-- What diff compares. They are snapshots, or commits where the work began before one could be taken.
ALTER TABLE run ADD began_on TEXT;
ALTER TABLE run ADD ended_on TEXT;
ALTER TABLE attempt ADD began_on TEXT;
-- How many files its step had changed in all when it ended.
ALTER TABLE attempt ADD changed_files INTEGER;
-- It turned a failure into a pass by changing only test files. NULL where its changes are unknown.
ALTER TABLE attempt ADD tests_only INTEGER;

-- An attempt in progress reads as stopped once its run has ended, as in StepStatus::shown.
DROP VIEW steps;
CREATE VIEW steps AS SELECT
uuid run_id,
CASE kind WHEN 0 THEN 'steps' WHEN 1 THEN 'tasks' WHEN 2 THEN 'skill' ELSE 'turn' END kind,
pipeline,project_type,user,project,branch,revision "commit",step,number attempt,
CASE a.status WHEN 1 THEN 'completed' WHEN 2 THEN 'failed' WHEN 4 THEN 'skipped'
ELSE iif(run.status=3 OR run.status=0 AND ifnull(expires_at>round((julianday()-2440587.5)*864e5),1),'in_progress','stopped') END status,
CASE evidence WHEN 0 THEN 'claimed' WHEN 1 THEN 'executed' WHEN 2 THEN 'checked' WHEN 3 THEN 'approved' WHEN 4 THEN 'rejected' END evidence,
strftime('%Y-%m-%dT%H:%M:%fZ',a.started_at/1e3,'unixepoch') started_at,
strftime('%Y-%m-%dT%H:%M:%fZ',a.ended_at/1e3,'unixepoch') ended_at,
duration_ms,
ifnull(json_array_length(errors),0) error_count,
json_extract(errors,'$[#-1].code') error_code,
json_extract(errors,'$[#-1].message') error_message,
a.metadata metadata,a.reason reason,snapshot,head_commit,dirty,a.waiting_ms waiting_ms,check_ms,
a.model model,a.input_tokens input_tokens,a.output_tokens output_tokens,
a.cache_write_tokens cache_write_tokens,a.cache_read_tokens cache_read_tokens,a.cost_usd cost_usd,tests_only
FROM run JOIN attempt a ON a.run=id;

-- a is each of the step's attempts, and z its last.
DROP VIEW step_totals;
CREATE VIEW step_totals AS SELECT
uuid run_id,
CASE kind WHEN 0 THEN 'steps' WHEN 1 THEN 'tasks' WHEN 2 THEN 'skill' ELSE 'turn' END kind,
pipeline,project_type,user,project,branch,revision "commit",name step,
CASE s.status WHEN 0 THEN 'pending' WHEN 1 THEN 'completed' WHEN 2 THEN 'failed' WHEN 4 THEN 'skipped'
ELSE iif(run.status=3 OR run.status=0 AND ifnull(expires_at>round((julianday()-2440587.5)*864e5),1),'in_progress','stopped') END status,
CASE z.evidence WHEN 0 THEN 'claimed' WHEN 1 THEN 'executed' WHEN 2 THEN 'checked' WHEN 3 THEN 'approved' WHEN 4 THEN 'rejected' END evidence,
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
iif(z.status=1,1,0) completed,max(a.tests_only) tests_only
FROM run JOIN step s ON s.run=id LEFT JOIN attempt a USING(run,position)
LEFT JOIN attempt z ON (z.run,z.position,z.seq)=(id,s.position,(SELECT max(seq) FROM attempt WHERE run=id AND position=s.position))
GROUP BY uuid,s.position;

DROP VIEW events;
CREATE VIEW events AS SELECT
uuid run_id,
pipeline,seq+1 seq,
strftime('%Y-%m-%dT%H:%M:%fZ',(started_at+since_start)/1e3,'unixepoch') at,
json_extract('["run_started","run_succeeded","run_failed","run_abandoned","run_cancelled","run_paused","run_resumed","run_reopened","run_adopted","step_started","step_completed","step_failed","step_skipped","step_annotated","step_added","step_renamed","step_reset","task_ticked","blocked","released","denied","session_ended","stop_failed","step_deferred","step_approved","step_rejected"]','$['||e.kind||']') event,
CASE source WHEN 0 THEN 'cli' WHEN 1 THEN 'hook' ELSE 'file' END source,
nullif(ifnull(session,session_id),'') session_id,
name step,attempt,detail,
CASE actor WHEN 0 THEN 'agent' WHEN 1 THEN 'terminal' END actor,e.user user
FROM run JOIN event e ON e.run=id LEFT JOIN step USING(run,position);

-- Sharing. The one row of this_clone names the ref that it pushes: id is made by the first push, and place is where the
-- database then lay. Each push ends an epoch. A copy of a clone leaves the epochs up to `inherited` to the original.
CREATE TABLE this_clone (id TEXT, place TEXT, epoch INTEGER NOT NULL, inherited INTEGER NOT NULL);
INSERT INTO this_clone VALUES (NULL, NULL, 1, 0);
-- epoch is the one in which a run last changed. It is NULL for runs that are never pushed: imported ones, and those
-- from before this format. sender is a hash of the ref that a run was pulled from.
ALTER TABLE run ADD epoch INTEGER;
ALTER TABLE run ADD sender INTEGER;
-- Serves push.
CREATE INDEX run_by_epoch ON run (epoch) WHERE epoch NOTNULL;
-- The last commit that was pulled from a ref, and the last that was pushed to it, which completed `epoch`.
-- remote is a hash, as an address may hold a password.
CREATE TABLE shared_ref (
  name TEXT NOT NULL,
  remote INTEGER NOT NULL,
  pulled TEXT,
  pushed TEXT,
  epoch INTEGER,
  PRIMARY KEY (name, remote)
) WITHOUT ROWID;
