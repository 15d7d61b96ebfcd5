//! Finding skills and reading their `validation` blocks.
