use std::sync::LazyLock;

use super::network::Network;
use super::{Binding, Declaration, Domain, Input, Parameter, Purpose, Step, Value, Values};
use crate::error::Result;

/// About how many pixels the network averages where an image is flat.
const AVERAGED: f64 = 200.0;

pub static DENOISE: Declaration = Declaration {
    name: "denoise",
    title: "Denoise with a network",
    purpose: Purpose::Noise,
    help: "Removes noise with a small network that was trained for fidelity. It needs no noise level, \
        and keeps the mean of a region.",
    parameters: &[
        Parameter::new(
            "strength",
            "The share of the noise to remove. Less than 1 blends the result with the input.",
            Domain::real(0.0..=1.0, 0.0..=1.0),
            Value::Number(1.0),
        ),
        Parameter::new(
            "model",
            "best keeps more detail, and takes about four times the work.",
            Domain::Choice(&["fast", "best"]),
            Value::Choice("fast"),
        ),
    ],
    examples: &[""],
    bind,
};

static FAST: LazyLock<Network> = LazyLock::new(|| Network::new(include_bytes!("../../assets/denoise-fast.weights")));
static BEST: LazyLock<Network> = LazyLock::new(|| Network::new(include_bytes!("../../assets/denoise-best.weights")));

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let network: &'static Network = if step.choice("model") == "best" { &BEST } else { &FAST };
    let parts = network.denoise(input.size, step.number("strength"));
    Ok(Binding::new(parts).with_values(Values::Averaged(AVERAGED)))
}
