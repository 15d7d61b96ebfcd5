//! Masking secrets before anything is stored.
