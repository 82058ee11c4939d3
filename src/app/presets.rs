//! Recipes to start from, and the images that each suits.

use super::input::Input;
use super::state::State;
use crate::figure::Stretch;
use crate::picture::{Axis, SampleType};
use crate::steps::Recipe;

pub struct Preset {
    pub name: &'static str,
    recipe: &'static str,
    stretch: Stretch,
    pub suits: fn(&Input) -> bool,
}

pub static PRESETS: [Preset; 7] = [
    Preset {
        name: "Fluorescence stack",
        recipe: include_str!("../../assets/recipes/fluorescence.toml"),
        stretch: Stretch::Linear,
        suits: may_be_micrograph,
    },
    Preset {
        name: "Widefield stack",
        recipe: include_str!("../../assets/recipes/widefield.toml"),
        stretch: Stretch::Linear,
        suits: |input| may_be_micrograph(input) && input.info().metadata.z_is_depth && has_several(input, Axis::Z),
    },
    Preset {
        name: "Time-lapse",
        recipe: include_str!("../../assets/recipes/time-lapse.toml"),
        stretch: Stretch::Linear,
        suits: |input| !is_of_sky(input) && (has_several(input, Axis::T) || input.info().has_unnamed_axis()),
    },
    Preset {
        name: "A night's frames",
        recipe: include_str!("../../assets/recipes/night.toml"),
        stretch: Stretch::Asinh,
        suits: |input| is_of_sky(input) && input.stack_axis().is_some(),
    },
    Preset {
        name: "Deep sky",
        recipe: include_str!("../../assets/recipes/deep-sky.toml"),
        stretch: Stretch::Asinh,
        suits: |input| is_of_sky(input) && input.stack_axis().is_none(),
    },
    Preset {
        name: "Scanned page",
        recipe: include_str!("../../assets/recipes/scan.toml"),
        stretch: Stretch::Linear,
        suits: looks_like_paper,
    },
    Preset {
        name: "Radiograph",
        recipe: include_str!("../../assets/recipes/radiograph.toml"),
        stretch: Stretch::Linear,
        suits: Input::is_medical,
    },
];

fn has_several(input: &Input, axis: Axis) -> bool {
    input.info().extent.along(axis) > 1
}

fn is_of_sky(input: &Input) -> bool {
    input.picture.format.name == "FITS"
}

fn looks_like_paper(input: &Input) -> bool {
    const LEAST_MEAN_OF_PAPER: f64 = 150.0;
    input.info().sample_type == SampleType::U8 && input.summary.mean() > LEAST_MEAN_OF_PAPER
}

fn may_be_micrograph(input: &Input) -> bool {
    let is_photograph = input.info().sample_type == SampleType::U8 && input.info().extent.page_count() == 1;
    !is_of_sky(input) && !input.is_medical() && !is_photograph && !looks_like_paper(input)
}

impl Preset {
    /// The comment that its file starts with.
    pub fn purpose(&self) -> &'static str {
        self.recipe.lines().next().unwrap_or_default().trim_start_matches("# ")
    }
}

impl State {
    pub fn use_preset(&mut self, preset: &Preset) {
        self.use_recipe(Recipe::from_toml(preset.recipe, preset.name).expect("a preset is valid"));
        self.display.stretch = preset.stretch;
    }
}
