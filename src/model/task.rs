//! Tasks as a list declares them.
