//! Commands that install, demonstrate and examine.

mod demo;
mod doctor;
mod init;
mod reference;
