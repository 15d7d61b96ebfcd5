//! Runs, steps, attempts and checks, as data. No I/O.

/// An enum with a stable code for the store and a snake_case name for everyone else. Codes are never reused.
macro_rules! coded_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $code:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::FromRepr, strum::VariantArray, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
        #[repr(u8)]
        pub enum $name { $($(#[$doc])* $variant = $code,)+ }

        impl $name {
            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }
    };
}

pub mod check;
mod describe;
pub mod event;
pub mod id;
pub mod live;
pub mod metadata;
pub mod order;
pub mod proof;
pub mod run;
pub mod secrets;
pub mod session;
pub mod settings;
pub mod sharing;
pub mod snapshot;
pub mod spans;
pub mod state_file;
pub mod task;
pub mod test_files;
pub mod text;
pub mod time;
pub mod usage;
pub mod verdict;
pub mod wrap;
