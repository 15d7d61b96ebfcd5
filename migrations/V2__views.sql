-- The public interface: the same columns and values as `pipeline export`. Tests hold the two equal.
-- Every process parses these statements on open, so they are terse. They use no syntax that an old SQLite cannot parse.

-- A running run that has expired reads as abandoned at its last event, as in Run::lapse.
CREATE VIEW runs AS SELECT
uuid run_id,
CASE kind WHEN 0 THEN 'steps' WHEN 1 THEN 'tasks' ELSE 'skill' END kind,
pipeline,label,project_type,
json_extract('["running","succeeded","failed","paused","abandoned","cancelled"]','$['||iif(lapsed,4,status)||']') status,
iif(lapsed,'expired',reason) reason,
strftime('%Y-%m-%dT%H:%M:%fZ',started_at/1e3,'unixepoch') started_at,
strftime('%Y-%m-%dT%H:%M:%fZ',iif(lapsed,updated_at,ended_at)/1e3,'unixepoch') ended_at,
iif(lapsed,updated_at,ended_at)-started_at-paused_ms duration_ms,
paused_ms,session_id,user,project,branch,revision "commit"
FROM (SELECT *,status=0 AND expires_at<=round((julianday()-2440587.5)*864e5) lapsed FROM run);

CREATE VIEW steps AS SELECT
uuid run_id,
CASE kind WHEN 0 THEN 'steps' WHEN 1 THEN 'tasks' ELSE 'skill' END kind,
pipeline,project_type,user,project,branch,revision "commit",step,number attempt,
CASE a.status WHEN 1 THEN 'completed' WHEN 2 THEN 'failed' WHEN 3 THEN 'in_progress' ELSE 'skipped' END status,
CASE evidence WHEN 0 THEN 'claimed' WHEN 1 THEN 'executed' WHEN 2 THEN 'checked' END evidence,
strftime('%Y-%m-%dT%H:%M:%fZ',a.started_at/1e3,'unixepoch') started_at,
strftime('%Y-%m-%dT%H:%M:%fZ',a.ended_at/1e3,'unixepoch') ended_at,
duration_ms,
ifnull(json_array_length(errors),0) error_count,
json_extract(errors,'$[#-1].code') error_code,
json_extract(errors,'$[#-1].message') error_message,
metadata,a.reason reason
FROM run JOIN attempt a ON a.run=id;

CREATE VIEW checks AS SELECT
uuid run_id,
pipeline,user,project,branch,revision "commit",s.name step,attempt,c.name "check",
json_extract('["file_exists","dependency_installed","tests_pass","lint_pass","type_check","coverage_threshold","schema_valid","custom_command"]','$['||type||']') check_type,
iif(phase,'post','pre') phase,
json_extract('["failed","passed","skipped","timeout","warning","error"]','$['||outcome||']') outcome,
strftime('%Y-%m-%dT%H:%M:%fZ',c.started_at/1e3,'unixepoch') started_at,
duration_ms,exit_code,command,message,output,
iif(fingerprint ISNULL,NULL,printf('%016x',fingerprint)) fingerprint
FROM run JOIN check_result c ON c.run=id LEFT JOIN step s USING(run,position);

CREATE VIEW events AS SELECT
uuid run_id,
pipeline,seq+1 seq,
strftime('%Y-%m-%dT%H:%M:%fZ',(started_at+since_start)/1e3,'unixepoch') at,
json_extract('["run_started","run_succeeded","run_failed","run_abandoned","run_cancelled","run_paused","run_resumed","run_reopened","run_adopted","step_started","step_completed","step_failed","step_skipped","step_annotated","step_added","step_renamed","step_reset","task_ticked","blocked","released","denied","session_ended","stop_failed"]','$['||e.kind||']') event,
CASE source WHEN 0 THEN 'cli' WHEN 1 THEN 'hook' ELSE 'file' END source,
nullif(ifnull(session,session_id),'') session_id,
name step,attempt,detail
FROM run JOIN event e ON e.run=id LEFT JOIN step USING(run,position);

CREATE VIEW prunings AS SELECT
strftime('%Y-%m-%dT%H:%M:%fZ',at/1e3,'unixepoch') at,
strftime('%Y-%m-%dT%H:%M:%fZ',cutoff/1e3,'unixepoch') cutoff,
runs,user
FROM pruning;
