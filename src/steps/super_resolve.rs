use std::sync::LazyLock;

use super::network::Network;
use super::resize::bicubic;
use super::{Binding, Declaration, Domain, Input, Parameter, Parts, Purpose, Step, Value, Values};
use crate::error::{Error, Result};
use crate::picture::{Plane, Size};

/// The scales that the networks reach, as the factors that they were trained for. The smaller goes first, which
/// leaves the second fewer pixels.
const CHAINS: [&[usize]; 5] = [&[2], &[3], &[4], &[2, 3], &[2, 4]];

pub static SUPER_RESOLVE: Declaration = Declaration {
    name: "super-resolve",
    title: "Upscale with a network",
    purpose: Purpose::Size,
    help: "Upscales with a small network that was trained for fidelity: sharper than Lanczos, at any bit depth. \
        Prefer resize for measuring intensities.",
    parameters: &[
        Parameter::new(
            "scale",
            "Output size over input size, above 1. The networks give 2, 3, 4, 6 and 8, and are reduced for the rest.",
            Domain::real(1.0..=8.0, 1.5..=4.0),
            Value::Number(2.0),
        )
        .in_units("×"),
        Parameter::new(
            "model",
            "best is sharper, and takes about ten times the work.",
            Domain::Choice(&["fast", "best"]),
            Value::Choice("fast"),
        ),
    ],
    examples: &["", "scale=2.5"],
    bind,
};

static FAST: LazyLock<Network> =
    LazyLock::new(|| Network::new(include_bytes!("../../assets/super-resolve-fast.weights")));
static BEST: LazyLock<Network> =
    LazyLock::new(|| Network::new(include_bytes!("../../assets/super-resolve-best.weights")));

/// One layer, and the size of the image that it reads.
pub fn tensor_core_probe() -> (Parts, Size) {
    FAST.probe()
}

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let network: &'static Network = if step.choice("model") == "best" { &BEST } else { &FAST };
    let scale = step.number("scale");
    if scale == 1.0 {
        return Err(Error::Usage("super-resolve takes a scale above 1, and up to 8.".into()));
    }
    let reaches_scale = |chain: &&[usize]| chain.iter().product::<usize>() as f64 >= scale;
    let chain = CHAINS.into_iter().find(reaches_scale).expect("the last reaches the largest scale");
    let scaled = |length: usize| (length as f64 * scale).round() as usize;
    let wanted = Size::new(scaled(input.size.width), scaled(input.size.height));
    Plane::check_size(wanted)?;

    let mut parts = Parts::default();
    let mut size = input.size;
    for &factor in chain {
        parts = network.enlarge(parts, size, factor);
        size = Size::new(factor * size.width, factor * size.height);
    }
    if size != wanted {
        parts = parts.then(bicubic(size, wanted));
    }
    Ok(Binding::new(parts).with_values(Values::INTERPOLATED))
}
