//! Reading many runs, for listings and statistics.
