use std::{env, fs};

fn main() {
    announce_schema_version();
    start_quickly();
}

/// The hook runs on every edit, and most of its time is the loader's. A fixed address spares it from patching
/// 30,000 pointers, and a built-in unwinder from loading one more library.
/// These are link arguments, not `.cargo/config.toml`, so that `cargo install` gets them from any source.
fn start_quickly() {
    let is = |name: &str, value: &str| env::var(name).is_ok_and(|actual| actual == value);
    let already_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !already_static {
        println!("cargo:rustc-link-arg-bins=-no-pie");
        println!("cargo:rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
}

fn announce_schema_version() {
    // Opening a database compares one number, so the newest migration's is worked out here.
    println!("cargo:rerun-if-changed=migrations");
    let newest = fs::read_dir("migrations")
        .expect("the migrations directory")
        .filter_map(|entry| {
            let name = entry.ok()?.file_name().into_string().ok()?;
            name.strip_prefix('V')?.split_once("__")?.0.parse::<u32>().ok()
        })
        .max()
        .expect("at least one migration");
    println!("cargo:rustc-env=SCHEMA_VERSION={newest}");
}
