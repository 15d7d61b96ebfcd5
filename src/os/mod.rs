//! Everything that differs between Linux, macOS and Windows. `unix` and `windows` offer the same names.

mod files;
mod names;
mod process;
mod signals;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use files::{FileStamp, Paced};
pub use names::{folded, ignores_case, real_path, spelling_on_disk, unicode_forms};
pub use process::{Ending, Shell, run_until};
pub use signals::SignalGuard;
pub use system::files::{
    MOVES_OPEN_FILES, create_private_directory, is_device, is_read_only, is_readable, open_without_waiting, rename,
    swap_in,
};
pub use system::names::{HOME_VARIABLES, is_same_variable, path_from_bytes, path_from_url, path_to_bytes, url_path};
pub use system::process::{exit_code, run_passing_signals};
pub use system::programs::{
    MOST_ARGUMENT_BYTES, MOST_ARGUMENTS, PYTHON, SYSTEM_VARIABLES, VENV_PYTHON, add_shell_arguments, find_program,
    find_shell, program_to_start,
};
pub use system::signals::die_by;
pub use system::suspend::DeferredSuspend;
#[cfg(unix)]
use unix as system;
#[cfg(windows)]
use windows as system;
