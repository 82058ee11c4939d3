//! What shells and `man` know of the commands, made from their declarations.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use super::Answer;
use super::arguments::Arguments;
use crate::error::{Error, Result};

pub fn completions(shell: Shell) -> Answer {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "greyscope", &mut script);
    Answer::of_text(String::from_utf8_lossy(&script).into())
}

pub fn man_pages(folder: &Path) -> Result<Answer> {
    clap_mangen::generate_to(Arguments::command(), folder)
        .map_err(|error| Error::Failed(format!("Cannot write into {}: {error}.", folder.display())))?;
    Ok(Answer::of_text(String::new()))
}
