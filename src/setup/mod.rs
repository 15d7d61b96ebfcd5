//! `init`, `doctor` and the skill templates.
