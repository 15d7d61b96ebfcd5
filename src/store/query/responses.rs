//! Which responses a query is about.

use super::Filter;
use super::filter::Condition;

impl Filter {
    /// The filter as a condition on the table `response`. A response has a time, a session, a user, a project and a
    /// branch of its own. The other parts are about its run, and leave out the responses that have none.
    pub(in crate::store) fn response_condition(&self) -> Condition {
        let of_run = Self {
            since: None,
            before: None,
            sessions: Vec::new(),
            users: Vec::new(),
            projects: Vec::new(),
            branches: Vec::new(),
            ..self.clone()
        };
        let mut condition = of_run.condition();
        if !of_run.is_all() {
            condition.sql = format!("response.run IN (SELECT id FROM run WHERE {})", condition.sql);
        }
        let step = "(SELECT name FROM step WHERE step.run = response.run AND step.position = response.position)";
        condition.and_one_of(&format!("{step} IN (...)"), self.steps.iter().cloned());
        let evidence = "(SELECT evidence FROM attempt a
                         WHERE (a.run, a.position, a.seq) = (response.run, response.position, response.seq))";
        condition.and_one_of(&format!("{evidence} IN (...)"), self.evidence.iter().map(|&evidence| evidence as u8));
        if let Some(since) = self.since {
            condition.and("response.at >= ?", [since.0.into()]);
        }
        if let Some(before) = self.before {
            condition.and("response.at < ?", [before.0.into()]);
        }
        let source_has = |test: &str| format!("response.source IN (SELECT id FROM response_source WHERE {test})");
        for (column, names) in [("user", &self.users), ("project", &self.projects), ("branch", &self.branches)] {
            condition.and_one_of(&source_has(&format!("{column} IN (...)")), names.iter().cloned());
        }
        condition.and_any_prefix(&source_has("session_id BETWEEN ? AND ?"), &self.sessions);
        condition
    }
}
