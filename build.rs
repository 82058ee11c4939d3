fn main() {
    // Gives the program its icon on Windows, and does nothing elsewhere.
    println!("cargo::rerun-if-changed=packaging/greyscope.rc");
    embed_resource::compile("packaging/greyscope.rc", embed_resource::NONE).manifest_optional().expect("it is valid");
}
