//! One of several commands' share of the same inputs, or of the same store.

use std::ops::Range;
use std::path::Path;
use std::str::FromStr;

use sha2::{Digest, Sha256};

use crate::picture::{Axis, Extent, Region};

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 1.
    number: u32,
    count: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    pub fn is_whole(self) -> bool {
        self.count == 1
    }

    /// Its run of so many bands. Neighbours stay together, so that few margins are read twice.
    pub(super) fn bands_among(self, total: usize) -> Range<usize> {
        let edge = |shares: u32| (total as u128 * u128::from(shares) / u128::from(self.count)) as usize;
        edge(self.number - 1)..edge(self.number)
    }

    /// It goes by the name within the output folder alone, so it holds on any machine, and while files come and go.
    pub(super) fn takes(self, name: &Path) -> bool {
        let mut hash = Sha256::new();
        for part in name {
            hash.update("/");
            hash.update(part.as_encoded_bytes());
        }
        let first = u64::from_be_bytes(*hash.finalize().first_chunk().expect("a hash is 32 bytes"));
        first % u64::from(self.count) == u64::from(self.number - 1)
    }
}

/// The parts of a block whose bands are wanted, in as few pieces as halving gives.
pub(super) fn wanted_parts(block: Region, band: Extent, is_wanted: &impl Fn(Region) -> bool) -> Vec<Region> {
    let bands = block.parts(band);
    match bands.iter().filter(|&&band| is_wanted(band)).count() {
        0 => return Vec::new(),
        count if count == bands.len() => return vec![block],
        _ => {}
    }
    let length = |axis: Axis| block.extent().along(axis);
    let axis = Axis::ALL.into_iter().find(|&axis| length(axis) > band.along(axis)).expect("it has several bands");
    let half = block.extent().with(axis, length(axis).div_ceil(2).next_multiple_of(band.along(axis)));
    block.parts(half).into_iter().flat_map(|part| wanted_parts(part, band, is_wanted)).collect()
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse =
            |(number, count): (&str, &str)| Some(Self { number: number.parse().ok()?, count: count.parse().ok()? });
        let shard = text.split_once('/').and_then(parse).filter(|shard| (1..=shard.count).contains(&shard.number));
        shard.ok_or("give I/N with I from 1 to N, such as 3/8")
    }
}
