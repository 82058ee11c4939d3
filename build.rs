//! Gives the program its icon, manifest and version on Windows, and does nothing elsewhere.

fn main() {
    for file in ["greyscope.rc", "greyscope.ico", "greyscope.manifest"] {
        println!("cargo::rerun-if-changed=packaging/{file}");
    }
    let version = [
        concat!("MAJOR=", env!("CARGO_PKG_VERSION_MAJOR")),
        concat!("MINOR=", env!("CARGO_PKG_VERSION_MINOR")),
        concat!("PATCH=", env!("CARGO_PKG_VERSION_PATCH")),
    ];
    embed_resource::compile("packaging/greyscope.rc", version).manifest_optional().expect("it is valid");
}
