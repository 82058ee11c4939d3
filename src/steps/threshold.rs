use super::background::{BACKGROUND, Background};
use super::otsu::choose_level;
use super::pointwise::Formula;
use super::square_fold::{Fold, SquareFold};
use super::statistics::{SCOPE, noise};
use super::{Binding, Declaration, Domain, Input, Measured, Operand, Parameter, Parts, Purpose, Step, Value, Values};
use crate::error::{Error, Result};
use crate::picture::SampleType;

pub static THRESHOLD: Declaration = Declaration {
    name: "threshold",
    title: "Threshold",
    purpose: Purpose::Shapes,
    help: "Makes a mask: 255 where x is above the level, and else 0. Gives u8.",
    parameters: &[
        Parameter::new(
            "level",
            "Auto is Otsu's level, or the top of the noise where there is nothing else to split.",
            Domain::LEVEL,
            Value::Auto,
        ),
        Parameter::new(
            "window",
            "For uneven light: the level is the mean of a square with this side, moved away from the background by \
                three times the noise, or on a light one by a tenth if that is more.",
            Domain::whole(3.0..=1001.0, 3.0..=101.0),
            Value::Absent,
        )
        .in_units("px")
        .optional(),
        BACKGROUND,
        SCOPE,
    ],
    examples: &["level=100", "window=5,background=light"],
    bind,
};

/// Paper has a grain and print that shows through, which are no ink.
const MARGIN_OF_PAPER: f32 = 0.1;

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let mask = |level: f64| Parts::of(Formula::Threshold { level: level as f32, low: 0.0, high: 255.0 });
    let binding = match (step.number_unless_auto("level"), step.number_unless_auto("window")) {
        (Some(_), Some(_)) => return Err(Error::Usage("threshold takes a level or a window, but not both.".into())),
        (Some(level), None) => Binding::new(mask(level)),
        (None, Some(window)) => Binding::new(by_surroundings(step, input, window as usize / 2)),
        (None, None) => Binding::new(Measured::new(step.scope(), move |statistics| {
            Ok(mask(statistics.choose("level", choose_level(statistics)?)))
        })),
    };
    Ok(binding.giving(SampleType::U8).with_new_range().with_values(Values::Remapped))
}

fn by_surroundings(step: &Step, input: &Input, radius: usize) -> Measured {
    let size = input.size;
    let result_type = input.info.sample_type;
    let background = Background::of(step);
    Measured::new(step.scope(), move |statistics| {
        let noise = (&noise(statistics, result_type)?).into();
        let level = match background.is_light(statistics)? {
            true => Formula::BelowNoise { noise, share: MARGIN_OF_PAPER },
            false => Formula::AboveNoise(noise),
        };
        let means = Parts::of(SquareFold { size, radius, fold: Fold::Mean });
        Ok(means.then(level).then_with(Operand::Input, Formula::Mask))
    })
}
