//! Running checks: kinds, processes and changed files.
