//! Commands that answer questions about past runs.
