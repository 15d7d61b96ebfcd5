use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const LAYOUT: &str = "layout.ld";

/// Parts of the names of functions that a usual hook event or step never calls.
#[rustfmt::skip]
const RARELY_RUN: &[&str] = &[
    "jsonschema", "referencing", "regex", "aho_corasick", "data_encoding", "clap_complete", "roxmltree", "comfy_table",
    "indicatif", "refinery", "gimli", "addr2line", "jsonc_parser", "fts3", "fts5", "Fts", "rtree",
    "history*report", "history*setup", "history*query", "history*transfer",
];

fn main() {
    announce_schema_version();
    start_quickly();
}

/// The hook runs on every edit, and much of its time would be the loader's: patching 30,000 pointers and loading
/// three libraries. So on Linux the binary has a fixed address and, where glibc's archives are installed, is static.
/// This is done with link arguments because `cargo install` ignores a package's `.cargo/config.toml`.
fn start_quickly() {
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let target = variable("TARGET");
    if !target.ends_with("-linux-gnu")
        || target != variable("HOST")
        || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        return;
    }
    println!("cargo:rustc-link-arg-bins=-no-pie");
    let directory = PathBuf::from(variable("OUT_DIR"));
    // Some other linkers read no scripts, and a trial cannot use the one that these flags may choose.
    let chooses_linker = ["link", "-ld"].iter().any(|flag| variable("CARGO_ENCODED_RUSTFLAGS").contains(flag));
    if !chooses_linker && prepare_layout(&directory).unwrap_or(false) {
        println!("cargo:rustc-link-arg-bins=-T{}", directory.join(LAYOUT).display());
    }
    if prepare_static_link(&directory).unwrap_or(false) {
        println!("cargo:rustc-link-arg-bins=-static");
        println!("cargo:rustc-link-arg-bins=-L{}", directory.display());
    }
}

/// The kernel maps code in large stretches, and all of it counts as the process's memory. This script keeps what is
/// rarely run out of those stretches. Returns whether the linker takes it.
fn prepare_layout(directory: &Path) -> io::Result<bool> {
    let sections: String = RARELY_RUN.iter().map(|name| format!(" .text.*{name}*")).collect();
    fs::write(directory.join(LAYOUT), format!("SECTIONS {{ .text.rare : {{ *({sections} ) }} }} INSERT AFTER .text;"))?;
    links_and_runs(directory, &[&format!("-T{LAYOUT}")])
}

/// rustc asks for these libraries as shared objects. Linker scripts of the same names answer with the archives.
/// Returns whether that works.
fn prepare_static_link(directory: &Path) -> io::Result<bool> {
    let libraries = ["gcc_s", "util", "rt", "pthread", "m", "dl", "c"];
    for library in libraries {
        let own = if library == "gcc_s" { String::new() } else { format!("-l:lib{library}.a") };
        fs::write(
            directory.join(format!("lib{library}.so")),
            format!("GROUP({own} -l:libgcc.a -l:libgcc_eh.a -l:libc.a)"),
        )?;
    }
    let libraries = libraries.map(|library| format!("-l{library}"));
    let libraries = libraries.each_ref().map(String::as_str);
    links_and_runs(directory, &[&["-L.", "-Wl,-Bdynamic"], &libraries[..], &["-nodefaultlibs", "-static"]].concat())
}

fn links_and_runs(directory: &Path, arguments: &[&str]) -> io::Result<bool> {
    fs::write(directory.join("trial.c"), "int main(void) { return 0; }")?;
    let mut link = Command::new(env::var_os("RUSTC_LINKER").unwrap_or("cc".into()));
    link.current_dir(directory).args(["trial.c", "-o", "trial", "-no-pie"]).args(arguments);
    Ok(link.output()?.status.success() && Command::new(directory.join("trial")).status()?.success())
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
