//! Moving history in and out, and looking after the database.
