//! Dropped files are opened, unless they land on a step's field for a file.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use eframe::egui::Rect;

use super::state::State;
use crate::steps::Value;

/// Desktops tell where the pointer is only after the drop. Without word by then, the files are opened.
const POINTER_DELAY: Duration = Duration::from_millis(150);

/// A parameter that names a file, and where it was last drawn.
pub struct FileField {
    pub step: usize,
    pub parameter: &'static str,
    pub area: Rect,
}

#[derive(Default)]
pub struct Drops {
    pub fields: Vec<FileField>,
    waiting: Vec<PathBuf>,
    since: Option<Instant>,
}

impl State {
    pub fn take_drops(&mut self) {
        let context = self.context.clone();
        let fields = std::mem::take(&mut self.drops.fields);
        context.input(|input| self.drops.waiting.extend(input.raw.dropped_files.iter().map(|file| file.path().into())));
        if self.drops.waiting.is_empty() {
            return;
        }
        let pointer = context.pointer_hover_pos();
        let waited = self.drops.since.get_or_insert_with(Instant::now).elapsed();
        if pointer.is_none() && !fields.is_empty() && waited < POINTER_DELAY {
            return context.request_repaint_after(POINTER_DELAY - waited);
        }
        self.drops.since = None;
        let paths = std::mem::take(&mut self.drops.waiting);
        let field = pointer.and_then(|pointer| fields.iter().find(|field| field.area.contains(pointer)));
        let (Some(field), [path]) = (field, &paths[..]) else { return self.open(paths) };
        let values = self.steps.get_mut(field.step).into_iter().flat_map(|edited| edited.step.values_mut());
        for (_, value) in values.filter(|(parameter, _)| parameter.name == field.parameter) {
            *value = Value::Text(path.display().to_string().into());
        }
    }
}
