//! Commands that install, demonstrate and examine.
