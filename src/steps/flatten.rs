use super::background::{BACKGROUND, Background};
use super::gaussian::blur;
use super::pointwise::Formula;
use super::square_fold::{Fold, SquareFold};
use super::statistics::SCOPE;
use super::{Binding, Declaration, Input, Measured, Operand, Parameter, Parts, Purpose, Step};
use crate::error::Result;
use crate::picture::{RoughHistogram, Size};

pub static FLATTEN: Declaration = Declaration {
    name: "flatten",
    title: "Even out the light",
    purpose: Purpose::Brightness,
    help: "Evens out shadows and vignetting: divides by the background, and multiplies by the image's median. The \
        background is what is left without the things that are smaller than a square. An image whose median is not \
        above 0 stays as it is.",
    parameters: &[Parameter::radius(25.0, 250.0, 100.0), BACKGROUND, SCOPE],
    examples: &["radius=4,background=light"],
    bind,
};

/// Where the background is darker than this share of the median, there is only noise to brighten.
const LEAST_BACKGROUND: f64 = 1.0 / 16.0;

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let size = input.size;
    let radius = step.count("radius");
    let background = Background::of(step);
    Ok(Binding::new(Measured::new(step.scope(), move |statistics| {
        let level = statistics.reduce::<RoughHistogram>()?.quantile(0.5);
        if level < 1e-30 {
            return Ok(Parts::of(Formula::Affine { factor: 1.0, offset: 0.0 }));
        }
        let relit = Formula::Relit { level: level as f32, floor: (LEAST_BACKGROUND * level) as f32 };
        Ok(estimate_background(size, radius, background.is_light(statistics)?).then_with(Operand::Input, relit))
    })))
}

fn estimate_background(size: Size, radius: usize, is_light: bool) -> Parts {
    // The first blur keeps the extremes from following the noise. On paper it must not reach across the gaps in print.
    let (sigma, folds) = match is_light {
        true => (1.0, [Fold::Greatest, Fold::Least]),
        false => ((radius as f64 / 8.0).max(1.0), [Fold::Least, Fold::Greatest]),
    };
    let mut parts = Parts::of(blur(size, sigma));
    for fold in folds {
        parts = parts.then(SquareFold { size, radius, fold });
    }
    parts.then(SquareFold { size, radius: radius.div_ceil(4), fold: Fold::Mean })
}
