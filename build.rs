//! Tells the code the number of the newest migration, so that opening a database compares just one number.

fn main() {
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
