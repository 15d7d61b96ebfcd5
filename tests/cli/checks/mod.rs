//! The kinds of check, and the files that declare them.
