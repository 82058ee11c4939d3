//! One of several commands' share of the same inputs.

use std::path::Path;
use std::str::FromStr;

use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 1.
    number: u32,
    count: u32,
}

impl Shard {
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

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse =
            |(number, count): (&str, &str)| Some(Self { number: number.parse().ok()?, count: count.parse().ok()? });
        let shard = text.split_once('/').and_then(parse).filter(|shard| (1..=shard.count).contains(&shard.number));
        shard.ok_or("give I/N with I from 1 to N, such as 3/8")
    }
}
