//! What has to be settled before the code is compiled.

fn main() {
    name_newest_migration();
    enlarge_stack_on_windows();
}

/// The limits on nested input assume the 8 MiB that Linux and macOS give the main thread. Windows gives it 1 MiB.
fn enlarge_stack_on_windows() {
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("windows-msvc") {
        println!("cargo:rustc-link-arg-bins=/STACK:8388608");
    } else if target.contains("windows") {
        println!("cargo:rustc-link-arg-bins=-Wl,--stack,8388608");
    }
}

/// So that opening a database compares just one number.
fn name_newest_migration() {
    println!("cargo:rerun-if-changed=migrations");
    let newest = std::fs::read_dir("migrations")
        .expect("the migrations directory")
        .filter_map(|entry| {
            let name = entry.ok()?.file_name().into_string().ok()?;
            name.strip_prefix('V')?.split_once("__")?.0.parse::<u32>().ok()
        })
        .max()
        .expect("at least one migration");
    println!("cargo:rustc-env=SCHEMA_VERSION={newest}");
}
