//! Changes to the steps, and the way back from them.

use super::dialog::Dialog;
use super::measuring::Tool;
use super::state::State;
use crate::error::Result;
use crate::steps::{Recipe, Step};

const MOST_UNDOS: usize = 200;

#[derive(Clone, PartialEq)]
pub struct EditedStep {
    pub step: Step,
    pub is_on: bool,
}

pub struct History {
    versions: Vec<Vec<EditedStep>>,
    current: usize,
}

impl History {
    pub fn new(steps: Vec<EditedStep>) -> Self {
        Self { versions: vec![steps], current: 0 }
    }

    pub fn note(&mut self, steps: &[EditedStep]) {
        if self.versions[self.current] != steps {
            self.versions.truncate(self.current + 1);
            self.versions.drain(..self.versions.len().saturating_sub(MOST_UNDOS));
            self.current = self.versions.len();
            self.versions.push(steps.into());
        }
    }

    /// Undoing is -1, and redoing is 1.
    pub fn can_move(&self, by: isize) -> bool {
        self.current.checked_add_signed(by).is_some_and(|index| index < self.versions.len())
    }
}

impl State {
    pub fn move_in_history(&mut self, by: isize) {
        self.history.note(&self.steps);
        if self.history.can_move(by) {
            self.history.current = self.history.current.strict_add_signed(by);
            self.steps = self.history.versions[self.history.current].clone();
        }
    }

    pub fn add_step(&mut self, step: Step) {
        self.open_step = Some(self.steps.len());
        self.steps.push(EditedStep { step, is_on: true });
    }

    /// The crop comes last, so that the steps before it still see the whole image.
    pub fn crop_to_rectangle(&mut self) {
        let [before, after] = self.measured_rects();
        if let Some(rect) = if self.has_steps() { after } else { before } {
            let step = format!("crop:x={},y={},width={},height={}", rect.x, rect.y, rect.width, rect.height);
            self.add_step(step.parse().expect("it is a step"));
            self.measuring.rectangle = None;
            self.measuring.tool = Tool::Pan;
            self.camera.fit();
        }
    }

    /// The step comes first, in the place of any that was there, because the line was measured in the input.
    pub fn set_scale_by_line(&mut self, length: f64, unit: &str) -> Result<()> {
        let Some(pixels) = self.line_length() else { return Ok(()) };
        let replaced = usize::from(self.steps.first().is_some_and(|first| first.step.name() == "set-scale"));
        let mut step = Step::named("set-scale")?;
        step.set("size", &((length / pixels) as f32).to_string())?;
        step.set("unit", unit)?;
        self.steps.splice(..replaced, [EditedStep { step, is_on: true }]);
        self.open_step = Some(0);
        Ok(())
    }

    /// Its kernels wait for the user's word, also those that were allowed for another recipe.
    pub fn use_recipe(&mut self, recipe: Recipe) {
        let kernels: Vec<_> = recipe.steps.iter().filter_map(Step::kernel_file).map(Into::into).collect();
        self.steps = recipe.steps.into_iter().map(|step| EditedStep { step, is_on: true }).collect();
        self.open_step = (self.steps.len() == 1).then_some(0);
        if !kernels.is_empty() {
            self.kernels.forbid(&kernels);
            self.ask(Dialog::AllowKernels(kernels));
        }
    }
}
