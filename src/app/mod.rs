pub fn run(_: Vec<std::path::PathBuf>) -> crate::error::Result<()> {
    Ok(())
}
