//! Windows, with Git Bash.

pub mod files;
pub mod names;
pub mod process;
pub mod programs;
pub mod signals;

pub mod suspend {
    /// A console cannot suspend a process, so there is nothing to put off.
    pub struct DeferredSuspend;

    impl DeferredSuspend {
        pub fn begin() -> Self {
            Self
        }
    }

    // So that callers can let go of it early, as on Unix.
    impl Drop for DeferredSuspend {
        fn drop(&mut self) {}
    }
}
