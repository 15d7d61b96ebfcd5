//! Streaming exports.
