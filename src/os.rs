//! All code that only works on Unix.
