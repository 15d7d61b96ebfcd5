//! Commands that install, demonstrate and examine.

mod init;
mod reference;
