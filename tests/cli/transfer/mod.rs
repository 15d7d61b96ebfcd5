//! Commands that move history in and out, and look after the database.
