//! An image of flags or labels goes where a recipe moves the pixels, and its values are never computed with.

use super::fitting::fit;
use crate::error::Result;
use crate::picture::{Axis, Info, Placement};
use crate::steps::Recipe;

/// The steps that give each pixel of the result the nearest flag of the input.
pub fn recipe_for_flags(recipe: &Recipe, input: &Info) -> Result<Recipe> {
    let mut steps = Vec::new();
    let mut info = input.clone();
    for step in &recipe.steps {
        let fitting = fit(&Recipe { steps: vec![step.clone()] }, &info, None)?;
        let stretches = |placement: &Placement| Axis::ALL.iter().any(|&axis| placement.scale(axis) != 1.0);
        let changes_nothing_else = fitting.passes.is_empty();
        if fitting.placements.iter().any(stretches) {
            for text in fitting.placements.iter().flat_map(nearest_steps) {
                steps.push(text.parse()?);
            }
        } else if changes_nothing_else || !fitting.placements.is_empty() {
            steps.push(step.clone());
        }
        info = fitting.info;
    }
    Ok(Recipe { steps })
}

fn nearest_steps(placement: &Placement) -> Vec<String> {
    let from = placement.from.rect();
    let to = placement.to.page_size();
    let mut steps = vec![format!("crop:x={},y={},width={},height={}", from.x, from.y, from.width, from.height)];
    if from.size() != to {
        steps.push(format!("resize:width={},height={},filter=nearest", to.width, to.height));
    }
    for axis in Axis::OF_PAGES.into_iter().filter(|&axis| placement.scale(axis) != 1.0) {
        // A pixel that is flagged on any page is flagged in their projection.
        steps.push(match placement.to.along(axis) {
            1 => format!("project:method=max,axis={}", axis.letter()),
            _ => format!("resize:scale=1,z={},filter=nearest", placement.scale(axis)),
        });
    }
    steps
}
