//! `init`, `doctor` and the skill templates.

mod claude_settings;
pub mod doctor;
mod ignore_block;
pub mod init;
mod json_text;
mod templates;
mod wiring;

pub use claude_settings::Places;
