//! The network behind `denoise` and `super-resolve`: a U-Net of residual blocks, as `training/network.py` has it.
//!
//! Each layer is an operation of its own, so it is tiled and checked like any other.

mod features;
mod first;
mod joint;
mod layer;
mod sums;
mod weights;

use super::gaussian::blur;
use super::pointwise::Formula;
use super::{Operand, Parts};
use crate::picture::Size;
use features::Features;
use first::First;
use joint::{Joint, Role};
use layer::{Ending, Layer};
use weights::{Weights, Words};

/// The denoiser keeps the mean under a Gaussian of this sigma. It averages over about as much where an image is flat.
const SIGMA_OF_KEPT_MEAN: f64 = 8.0;

/// A model's file, as `Network.save` writes it.
pub struct Network {
    /// From full resolution down. Each has half that of the one before.
    levels: Vec<Level>,
    heads: Vec<Head>,
}

struct Level {
    before: Vec<Block>,
    /// The layers that lead to the next level and back from it. The last level has none.
    down_and_up: Option<[Weights; 2]>,
    after: Vec<Block>,
}

type Block = [Weights; 2];

/// The layers that belong to one scale. A scale of 1 denoises.
struct Head {
    scale: usize,
    /// By output, and then neighbour.
    first: Vec<f32>,
    last: Weights,
}

impl Network {
    pub fn new(bytes: &'static [u8]) -> Self {
        let mut words = Words::new(bytes);
        let channels = words.list();
        let blocks = words.list();
        let scales = words.list();
        let firsts: Vec<Vec<f32>> = scales.iter().map(|_| words.floats(8 * channels[0])).collect();
        let levels = read_levels(&mut words, &channels, &blocks);
        let mut heads = Vec::new();
        for (scale, first) in scales.into_iter().zip(firsts) {
            heads.push(Head { scale, first, last: words.weights(channels[0], scale * scale) });
        }
        Self { levels, heads }
    }

    /// Noise has no mean. So what the network takes from a neighbourhood on the whole is given back to it.
    pub fn denoise(&'static self, size: Size, strength: f64) -> Parts {
        let (parts, source) = self.changes(Parts::default(), size, 1);
        let changes = parts.latest();
        let parts = parts.then_with(Operand::Input, Joint { source, role: Role::Add { scale: 1, strength } });
        let denoised = parts.latest();
        let taken = parts.then_on(&[changes], Joint { source, role: Role::Taken { strength } });
        taken.then(blur(size, SIGMA_OF_KEPT_MEAN)).then_with(denoised, Formula::Sum)
    }

    /// Enlarges the latest image of `parts`, which has this size, by one of the scales that it was trained for.
    pub fn enlarge(&'static self, parts: Parts, size: Size, scale: usize) -> Parts {
        let image = parts.latest();
        let (parts, source) = self.changes(parts, size, scale);
        parts.then_with(image, Joint { source, role: Role::Add { scale, strength: 1.0 } })
    }

    /// A layer by itself, on a small image whose extent has a row for each feature. It shows whether tensor cores work.
    pub fn probe(&'static self) -> (Parts, Size) {
        let size = Size::new(53, 19);
        let weights = &self.levels[0].before[0][0];
        let stored = Features { size, count: weights.inputs }.stored(size.whole());
        (Parts::of(Layer { size, weights, ending: Ending::Plain }), stored.size())
    }

    /// Appends the layers that give what to add to each copy of a pixel.
    fn changes(&'static self, parts: Parts, size: Size, scale: usize) -> (Parts, Features) {
        let head = self.heads.iter().find(|head| head.scale == scale).expect("the model has this scale");
        let parts = through_levels(parts.then(First { size, weights: &head.first }), &self.levels, size);
        let parts = parts.then(Layer { size, weights: &head.last, ending: Ending::Plain });
        (parts, Features { size, count: head.last.outputs })
    }
}

fn read_levels(words: &mut Words, channels: &[usize], blocks: &[usize]) -> Vec<Level> {
    let own = channels[0];
    let read_blocks =
        |words: &mut Words| (0..blocks[0]).map(|_| [words.weights(own, own), words.weights(own, own)]).collect();
    let before = read_blocks(words);
    let Some(&coarser) = channels.get(1) else { return vec![Level { before, down_and_up: None, after: Vec::new() }] };
    let down = words.weights(own, coarser);
    let mut levels = read_levels(words, &channels[1..], &blocks[1..]);
    let up = words.weights(coarser, 4 * own);
    levels.insert(0, Level { before, down_and_up: Some([down, up]), after: read_blocks(words) });
    levels
}

fn through_levels(parts: Parts, levels: &'static [Level], size: Size) -> Parts {
    let level = &levels[0];
    let mut parts = through_blocks(parts, &level.before, size);
    if let Some([down, up]) = &level.down_and_up {
        let skipped = parts.latest();
        let halve = Joint { source: Features { size, count: down.inputs }, role: Role::Halve };
        let half = halve.target().size;
        parts = parts.then(halve).then(Layer { size: half, weights: down, ending: Ending::Plain });
        parts = through_levels(parts, &levels[1..], half);
        parts = parts.then(Layer { size: half, weights: up, ending: Ending::Plain });
        let double = Joint { source: Features { size: half, count: up.outputs }, role: Role::Double { size } };
        parts = parts.then_with(skipped, double);
    }
    through_blocks(parts, &level.after, size)
}

fn through_blocks(mut parts: Parts, blocks: &'static [Block], size: Size) -> Parts {
    for [before, after] in blocks {
        let features = parts.latest();
        parts = parts.then(Layer { size, weights: before, ending: Ending::Rectified });
        parts = parts.then_with(features, Layer { size, weights: after, ending: Ending::Added });
    }
    parts
}
