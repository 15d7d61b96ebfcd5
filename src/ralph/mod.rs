//! Standing in for the Stop hook of the smart-ralph plugin. Its files are read and never written.

mod files;
mod phrases;
mod runs;
mod state;
mod stop;

pub use files::{Loop, TOOL_FILES, is_enabled};
pub use runs::{invoke, note_edit};
pub use state::{SpecIs, has_token, loop_command};
