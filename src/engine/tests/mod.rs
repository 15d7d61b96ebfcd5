//! The rules, tried in a simulated world that starts no process and touches no file.

mod machine;
mod rules;
mod world;
