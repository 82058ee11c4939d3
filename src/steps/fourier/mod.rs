//! Convolution by Fourier transforms, on devices and as a reference.
//!
//! A real volume is folded into a complex one of half its height: the upper rows are the real parts, and the lower rows
//! the imaginary ones. With each row then turned by a twist, a plain complex transform is a real one, and nothing has to
//! be untangled. The price is that what wraps around along Y changes its sign, so a grid leaves room for nothing to.
//!
//! The complex rows follow one another with Z varying fastest. To a kernel, the transforms along Y and Z are then one
//! list of stages that go down the rows, and that list is cut into passes wherever a workspace would be full.
//! Kernels work on waves, which are vectors of neighbouring complex values in a row. Their lanes stay apart until the
//! filter itself mixes them, so nothing is ever transposed.

mod launches;
mod passes;
mod reference;

pub use launches::{Convolver, Effect, Filling, Filter, kernels, lanes};
pub use reference::ReferenceConvolver;

use crate::opencl::Argument;

/// Lengths or places along X, Y and Z.
pub type Xyz = [usize; 3];

/// Whole vectors fit along X, and whole bundles of rows down the folded height, under either schedule.
pub const WIDTH_MULTIPLE: usize = 16;
const HEIGHT_MULTIPLE: usize = 16;
/// A kernel's quick division by a stage's distance is exact up to this length.
pub const LONGEST_SIDE: usize = 1 << 15;
/// Moving a value to and from memory takes about as long as so many stages.
const MOVING_IN_STAGES: usize = 10;

/// The size of a volume that is transformed. It depends on no device, so that results do not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid(pub Xyz);

impl Grid {
    /// The quickest one that is at least this large.
    pub fn covering([width, height, depth]: Xyz) -> Self {
        Self([quick_length(width, WIDTH_MULTIPLE), quick_length(height, HEIGHT_MULTIPLE), quick_length(depth, 1)])
    }

    pub fn value_count(self) -> usize {
        self.0.iter().product()
    }

    pub fn bytes(self) -> usize {
        self.value_count() * size_of::<f32>()
    }

    /// Of complex values.
    fn row_count(self) -> usize {
        self.0[1] / 2 * self.0[2]
    }
}

/// Every place in a box of this size, in the order of memory.
pub fn places([width, height, depth]: Xyz) -> impl Iterator<Item = Xyz> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

/// Where a place is among the `places` of a box.
pub fn index_in([width, height, _]: Xyz, [x, y, z]: Xyz) -> usize {
    (z * height + y) * width + x
}

pub fn xyz_argument([x, y, z]: Xyz, last: usize) -> Argument {
    Argument::int4([x, y, z, last])
}

fn quick_length(least: usize, multiple: usize) -> usize {
    let first = least.next_multiple_of(multiple);
    let candidates = (first..=2 * first).step_by(multiple).filter_map(|length| Some((length, radices(length)?)));
    let quickest = candidates.min_by_key(|(length, radices)| length * (MOVING_IN_STAGES + radices.len()));
    quickest.expect("a power of two is among them").0
}

/// The stages that transform this length, the largest first. None if it has a prime factor above 7.
fn radices(length: usize) -> Option<Vec<usize>> {
    let mut radices = Vec::new();
    let mut rest = length;
    for radix in [8, 7, 5, 4, 3, 2] {
        // Two stages of 4 do less work than one of 8 and one of 2.
        while rest.is_multiple_of(radix) && !(radix == 8 && rest.trailing_zeros() == 4) {
            radices.push(radix);
            rest /= radix;
        }
    }
    (rest == 1).then_some(radices)
}
