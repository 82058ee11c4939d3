use std::sync::LazyLock;

use super::network_layer::{Layer, Role};
use super::{Binding, Declaration, Domain, Input, Parameter, Parts, Step, Value, Values};
use crate::error::Result;
use crate::picture::Size;

pub static SUPER_RESOLVE: Declaration = Declaration {
    name: "super-resolve",
    help: "Upscales with a small network that was trained for fidelity: sharper than Lanczos, at any bit depth. \
        Prefer resize for measuring intensities.",
    parameters: &[
        Parameter::new(
            "scale",
            "Output size over input size. 4 is 2 twice.",
            Domain::Choice(&["2", "4"]),
            Value::Choice("2"),
        ),
        Parameter::new(
            "model",
            "best is sharper, and takes about eight times the work.",
            Domain::Choice(&["fast", "best"]),
            Value::Choice("fast"),
        ),
    ],
    examples: &[""],
    bind,
};

/// The layout is that of `Network.save` in `training/network.py`.
struct Model {
    channels: usize,
    weights: Vec<f32>,
}

static FAST: LazyLock<Model> =
    LazyLock::new(|| Model::new(16, include_bytes!("../../assets/super-resolve-fast.weights")));
static BEST: LazyLock<Model> =
    LazyLock::new(|| Model::new(32, include_bytes!("../../assets/super-resolve-best.weights")));

impl Model {
    fn new(channels: usize, bytes: &[u8]) -> Self {
        Self { channels, weights: bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect() }
    }

    fn double(&'static self, mut parts: Parts, size: Size) -> Parts {
        let image = parts.latest();
        let channels = self.channels;
        let (first, rest) = self.weights.split_at(9 * channels);
        let (blocks, last) = rest.split_at(rest.len() - 9 * channels * 4);
        parts = parts.then(Layer::new(Role::First, size, 1, first));
        for block in blocks.chunks(2 * 9 * channels * channels) {
            let features = parts.latest();
            let (before, after) = block.split_at(block.len() / 2);
            parts = parts.then(Layer::new(Role::Rectified, size, channels, before));
            parts = parts.then_with(features, Layer::new(Role::Added, size, channels, after));
        }
        parts.then_with(image, Layer::new(Role::Last, size, channels, last))
    }
}

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let model: &'static Model = if step.choice("model") == "best" { &BEST } else { &FAST };
    let doubled = model.double(Parts::default(), input.size);
    let parts = match step.choice("scale") {
        "2" => doubled,
        _ => model.double(doubled, Size::new(2 * input.size.width, 2 * input.size.height)),
    };
    Ok(Binding::new(parts).with_values(Values::INTERPOLATED))
}
