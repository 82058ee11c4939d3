//! Changes to the steps, the way back from them, and recipes to start from.

use super::dialog::Dialog;
use super::display::Stretch;
use super::state::State;
use crate::steps::{Recipe, Step};

const MOST_UNDOS: usize = 200;

#[derive(Clone, PartialEq)]
pub struct EditedStep {
    pub step: Step,
    pub is_on: bool,
}

pub struct Preset {
    pub name: &'static str,
    recipe: &'static str,
    stretch: Stretch,
}

pub static PRESETS: [Preset; 7] = [
    Preset {
        name: "Fluorescence stack",
        recipe: include_str!("../../assets/recipes/fluorescence.toml"),
        stretch: Stretch::Linear,
    },
    Preset {
        name: "Widefield stack",
        recipe: include_str!("../../assets/recipes/widefield.toml"),
        stretch: Stretch::Linear,
    },
    Preset { name: "Deep sky", recipe: include_str!("../../assets/recipes/deep-sky.toml"), stretch: Stretch::Asinh },
    Preset {
        name: "A night's frames",
        recipe: include_str!("../../assets/recipes/night.toml"),
        stretch: Stretch::Asinh,
    },
    Preset {
        name: "Time-lapse",
        recipe: include_str!("../../assets/recipes/time-lapse.toml"),
        stretch: Stretch::Linear,
    },
    Preset { name: "Scanned page", recipe: include_str!("../../assets/recipes/scan.toml"), stretch: Stretch::Linear },
    Preset {
        name: "Radiograph",
        recipe: include_str!("../../assets/recipes/radiograph.toml"),
        stretch: Stretch::Linear,
    },
];

impl Preset {
    /// The comment that its file starts with.
    pub fn help(&self) -> &'static str {
        self.recipe.lines().next().unwrap_or_default().trim_start_matches("# ")
    }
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
        self.steps.push(EditedStep { step, is_on: true });
    }

    /// Its kernels wait for the user's word, also those that were allowed for another recipe.
    pub fn use_recipe(&mut self, recipe: Recipe) {
        let kernels: Vec<_> = recipe.steps.iter().filter_map(Step::kernel_file).map(Into::into).collect();
        self.steps = recipe.steps.into_iter().map(|step| EditedStep { step, is_on: true }).collect();
        if !kernels.is_empty() {
            self.kernels.forbid(&kernels);
            self.dialog = Some(Dialog::AllowKernels(kernels));
        }
    }

    pub fn use_preset(&mut self, preset: &Preset) {
        self.use_recipe(Recipe::from_toml(preset.recipe, preset.name).expect("a preset is valid"));
        self.look.stretch = preset.stretch;
    }
}
