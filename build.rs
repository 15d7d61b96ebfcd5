use std::fs;

fn main() {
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
