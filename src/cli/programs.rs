use serde_json::json;

use super::Answer;
use crate::devices::{Catalog, Launcher};
use crate::engine::Engine;
use crate::error::Result;

/// One line of JSON for each, which `scripts/compile_for_gpus.py` reads.
pub fn list() -> Result<Answer> {
    let engine = Engine::new(Catalog::without_drivers(Launcher::for_this_process()?));
    let mut text = String::new();
    for (work, program) in engine.gpu_programs()? {
        text += &format!("{}\n", json!({ "work": work, "options": program.options, "source": program.source }));
    }
    Ok(Answer::of_text(text))
}
