//! Commands that install, demonstrate and examine.

mod demo;
mod doctor;
mod init;
mod init_checks;
mod reference;
