//! Writing one run.

use rusqlite::named_params;

use super::values::Json;
use super::{RunKey, Writer};
use crate::error::Result;
use crate::model::run::{Attempt, Run, Step};

impl Writer<'_> {
    /// Stores a run that the database does not have.
    pub fn insert(&self, run: &Run) -> Result<RunKey> {
        let mut insert = self.connection.prepare_cached(
            "INSERT INTO run (uuid, kind, pipeline, label, project_type, status, reason, started_at, ended_at,
                              updated_at, expires_at, paused_at, paused_ms, session_id, user, project, branch,
                              revision, observed, imported, waiting_at, waiting_ms, metadata, began_on, ended_on, epoch,
                              model, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens, cost_usd)
             VALUES (:uuid, :kind, :pipeline, :label, :project_type, :status, :reason, :started_at, :ended_at,
                     :updated_at, :expires_at, :paused_at, :paused_ms, :session_id, :user, :project, :branch,
                     :revision, :observed, :imported, :waiting_at, :waiting_ms, :metadata, :began_on, :ended_on,
                     (SELECT epoch FROM this_clone WHERE NOT :imported),
                     :model, :input_tokens, :output_tokens, :cache_write_tokens, :cache_read_tokens, :cost_usd)",
        )?;
        let key = RunKey(insert.insert(named_params! {
            ":uuid": run.run_id,
            ":kind": run.kind,
            ":pipeline": run.pipeline,
            ":label": run.label,
            ":project_type": run.project_type,
            ":status": run.status,
            ":reason": run.reason,
            ":started_at": run.started_at,
            ":ended_at": run.ended_at,
            ":updated_at": run.updated_at,
            ":expires_at": run.expires_at,
            ":paused_at": run.paused_at,
            ":paused_ms": run.paused_ms,
            ":session_id": run.session_id,
            ":user": run.user,
            ":project": run.project,
            ":branch": run.branch,
            ":revision": run.commit,
            ":observed": run.observed,
            ":imported": run.imported,
            ":began_on": run.began_on,
            ":ended_on": run.ended_on,
            ":waiting_at": run.waiting_at,
            ":waiting_ms": run.waiting_ms,
            ":metadata": (!run.metadata.is_empty()).then_some(Json(&run.metadata)),
            ":model": run.usage.as_ref().map(|usage| &usage.model),
            ":input_tokens": run.usage.as_ref().map(|usage| usage.input_tokens),
            ":output_tokens": run.usage.as_ref().map(|usage| usage.output_tokens),
            ":cache_write_tokens": run.usage.as_ref().map(|usage| usage.cache_write_tokens),
            ":cache_read_tokens": run.usage.as_ref().map(|usage| usage.cache_read_tokens),
            ":cost_usd": run.usage.as_ref().map(|usage| usage.cost_usd),
        })?);
        self.save_steps(key, &[], &run.steps)?;
        self.append_checks(key, 0, run)?;
        self.append_events(key, 0, run)?;
        if run.imported {
            self.import_responses(&run.responses, Some(key))?;
        } else {
            self.reassign_responses(key)?;
        }
        Ok(key)
    }

    /// Stores what has changed since the run was loaded with the steps `before`, and appends its check results and events.
    pub fn update(&self, key: RunKey, before: &[Step], run: &Run) -> Result<()> {
        let mut update = self.connection.prepare_cached(
            "UPDATE run SET status = :status, reason = :reason, ended_at = :ended_at, updated_at = :updated_at,
                            expires_at = :expires_at, paused_at = :paused_at, paused_ms = :paused_ms,
                            session_id = :session_id, label = :label, project_type = :project_type,
                            waiting_at = :waiting_at, waiting_ms = :waiting_ms, metadata = :metadata,
                            began_on = :began_on, ended_on = :ended_on
             WHERE id = :id",
        )?;
        update.execute(named_params! {
            ":id": key,
            ":status": run.status,
            ":reason": run.reason,
            ":ended_at": run.ended_at,
            ":updated_at": run.updated_at,
            ":expires_at": run.expires_at,
            ":paused_at": run.paused_at,
            ":paused_ms": run.paused_ms,
            ":session_id": run.session_id,
            ":label": run.label,
            ":project_type": run.project_type,
            ":began_on": run.began_on,
            ":ended_on": run.ended_on,
            ":waiting_at": run.waiting_at,
            ":waiting_ms": run.waiting_ms,
            ":metadata": (!run.metadata.is_empty()).then_some(Json(&run.metadata)),
        })?;
        self.mark_changed(key)?;
        self.save_steps(key, before, &run.steps)?;
        if !run.checks.is_empty() {
            self.append_checks(key, self.next_seq("check_result", key)?, run)?;
        }
        self.append_events(key, self.next_seq("event", key)?, run)?;
        self.reassign_responses(key)
    }

    /// Removes a run and all that refers to it, as its key may be given to another.
    pub(super) fn delete(&self, key: RunKey) -> Result<()> {
        for sql in [
            "DELETE FROM response WHERE run = ?",
            "DELETE FROM event WHERE run = ?",
            "DELETE FROM check_result WHERE run = ?",
            "DELETE FROM attempt WHERE run = ?",
            "DELETE FROM step WHERE run = ?",
            "DELETE FROM live_run WHERE run = ?",
            "UPDATE state_file SET shown_run = NULL WHERE shown_run = ?",
            "UPDATE state_file SET observed_run = NULL WHERE observed_run = ?",
            "DELETE FROM run WHERE id = ?",
        ] {
            self.connection.prepare_cached(sql)?.execute([key])?;
        }
        Ok(())
    }

    fn next_seq(&self, table: &str, key: RunKey) -> Result<u32> {
        let sql = format!("SELECT ifnull(max(seq) + 1, 0) FROM {table} WHERE run = ?");
        Ok(self.connection.query_row(&sql, [key], |row| row.get(0))?)
    }

    /// Writes the steps and attempts that differ from `before`.
    fn save_steps(&self, key: RunKey, before: &[Step], steps: &[Step]) -> Result<()> {
        for (position, step) in (0u32..).zip(steps) {
            let old = before.get(position as usize);
            if old == Some(step) {
                continue;
            }
            self.save_step(key, position, step)?;
            // An attempt's row repeats the name of its step.
            let saved = old.filter(|old| old.name == step.name).map_or(&[][..], |old| &old.attempts);
            for (seq, attempt) in (0u32..).zip(&step.attempts) {
                if saved.get(seq as usize) != Some(attempt) {
                    self.save_attempt(key, position, seq, &step.name, attempt)?;
                }
            }
        }
        Ok(())
    }

    fn save_step(&self, key: RunKey, position: u32, step: &Step) -> Result<()> {
        let mut replace = self.connection.prepare_cached(
            "REPLACE INTO step (run, position, name, optional, status)
             VALUES (:run, :position, :name, :optional, :status)",
        )?;
        replace.execute(named_params! {
            ":run": key,
            ":position": position,
            ":name": step.name,
            ":optional": step.optional,
            ":status": step.status,
        })?;
        Ok(())
    }

    fn save_attempt(&self, key: RunKey, position: u32, seq: u32, step: &str, attempt: &Attempt) -> Result<()> {
        let mut replace = self.connection.prepare_cached(
            "REPLACE INTO attempt (run, position, seq, step, number, status, evidence, started_at, ended_at,
                                   duration_ms, paused_ms, reason, errors, metadata, snapshot, head_commit, dirty,
                                   waiting_ms, check_ms, scope, decided_by, began_on, changed_files, tests_only,
                                   model, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens, cost_usd)
             VALUES (:run, :position, :seq, :step, :number, :status, :evidence, :started_at, :ended_at,
                     :duration_ms, :paused_ms, :reason, :errors, :metadata, :snapshot, :head_commit, :dirty,
                     :waiting_ms, :check_ms, :scope, :decided_by, :began_on, :changed_files, :tests_only,
                     :model, :input_tokens, :output_tokens, :cache_write_tokens, :cache_read_tokens, :cost_usd)",
        )?;
        replace.execute(named_params! {
            ":run": key,
            ":position": position,
            ":seq": seq,
            ":step": step,
            ":number": attempt.number,
            ":status": attempt.status,
            ":evidence": attempt.evidence,
            ":started_at": attempt.started_at,
            ":ended_at": attempt.ended_at,
            ":duration_ms": attempt.duration_ms,
            ":paused_ms": attempt.paused_ms,
            ":reason": attempt.reason,
            ":errors": (!attempt.errors.is_empty()).then_some(Json(&attempt.errors)),
            ":metadata": (!attempt.metadata.is_empty()).then_some(Json(&attempt.metadata)),
            ":snapshot": attempt.tree.as_ref().map(|tree| &tree.snapshot),
            ":head_commit": attempt.tree.as_ref().map(|tree| &tree.head_commit),
            ":dirty": attempt.tree.as_ref().map(|tree| tree.dirty),
            ":scope": attempt.tree.as_ref().map(|tree| &tree.scope),
            ":decided_by": attempt.decided_by,
            ":began_on": attempt.began_on,
            ":changed_files": attempt.changed_files,
            ":tests_only": (attempt.tests_only || attempt.changed_files.is_some()).then_some(attempt.tests_only),
            ":waiting_ms": attempt.waiting_ms,
            ":check_ms": attempt.check_ms,
            ":model": attempt.usage.as_ref().map(|usage| &usage.model),
            ":input_tokens": attempt.usage.as_ref().map(|usage| usage.input_tokens),
            ":output_tokens": attempt.usage.as_ref().map(|usage| usage.output_tokens),
            ":cache_write_tokens": attempt.usage.as_ref().map(|usage| usage.cache_write_tokens),
            ":cache_read_tokens": attempt.usage.as_ref().map(|usage| usage.cache_read_tokens),
            ":cost_usd": attempt.usage.as_ref().map(|usage| usage.cost_usd),
        })?;
        Ok(())
    }

    fn append_checks(&self, key: RunKey, first_seq: u32, run: &Run) -> Result<()> {
        for (seq, record) in (first_seq..).zip(&run.checks) {
            let mut insert = self.connection.prepare_cached(
                "INSERT INTO check_result (run, seq, position, attempt, phase, outcome, type, name, fingerprint,
                                           started_at, duration_ms, exit_code, command, message, output,
                                           snapshot, head_commit, dirty, scope, check_hash)
                 VALUES (:run, :seq, :position, :attempt, :phase, :outcome, :type, :name, :fingerprint,
                         :started_at, :duration_ms, :exit_code, :command, :message, :output,
                         :snapshot, :head_commit, :dirty, :scope, :check_hash)",
            )?;
            let result = &record.result;
            insert.execute(named_params! {
                ":run": key,
                ":seq": seq,
                ":position": record.step as u32,
                ":attempt": record.attempt,
                ":phase": result.phase,
                ":outcome": result.outcome,
                ":type": result.check_type,
                ":name": result.name,
                ":fingerprint": result.fingerprint,
                ":started_at": result.started_at,
                ":duration_ms": result.duration_ms,
                ":exit_code": result.exit_code,
                ":command": result.command,
                ":message": result.message,
                ":output": result.output,
                ":snapshot": result.tree.as_ref().map(|tree| &tree.snapshot),
                ":head_commit": result.tree.as_ref().map(|tree| &tree.head_commit),
                ":dirty": result.tree.as_ref().map(|tree| tree.dirty),
                ":scope": result.tree.as_ref().map(|tree| &tree.scope),
                ":check_hash": result.check_hash,
            })?;
        }
        Ok(())
    }

    fn append_events(&self, key: RunKey, first_seq: u32, run: &Run) -> Result<()> {
        let mut insert = self.connection.prepare_cached(
            "INSERT INTO event (run, seq, since_start, kind, source, position, attempt, session, detail, actor, user)
             VALUES (:run, :seq, :since_start, :kind, :source, :position, :attempt, :session, :detail, :actor, :user)",
        )?;
        for (seq, event) in (first_seq..).zip(&run.events) {
            // Most events are in the run's own session, so NULL stands for that, and the empty text for none.
            let session = match &event.session_id {
                None => Some(""),
                own if *own == run.session_id => None,
                other => other.as_deref(),
            };
            insert.execute(named_params! {
                ":run": key,
                ":seq": seq,
                ":since_start": event.at - run.started_at,
                ":kind": event.kind,
                ":source": event.source,
                ":position": event.step.map(|position| position as u32),
                ":attempt": event.attempt,
                ":session": session,
                ":detail": event.detail,
                ":actor": event.actor,
                ":user": event.user,
            })?;
        }
        Ok(())
    }
}
