//! Rules, tried without a process, a clock or a database.
