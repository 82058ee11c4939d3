//! What it takes for several processes to compute one result, when each holds only a piece of the input.
//!
//! One process gathers the statistics and finds the piece that each part of the result needs. The others adopt those
//! statistics, and so give the pixels of a single run.

use super::Processed;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::picture::{Axis, Region};
use crate::source::{Access, Gathered, Source};

const VERSION: &str = env!("CARGO_PKG_VERSION");

impl Processed {
    /// Everything that the steps must know of the whole input, as bytes for `adopt_statistics`.
    pub fn gather_statistics(&self, control: &Control) -> Result<Vec<u8>> {
        self.with_chain(|chain| {
            for pass in &chain.passes {
                pass.input().keep_every_channel();
                pass.gather_statistics(control)?;
            }
            let gathered: Vec<Gathered> = chain.passes.iter().map(|pass| pass.input().gathered()).collect();
            Ok(postcard::to_stdvec(&(VERSION, gathered)).expect("it is plain data"))
        })
    }

    /// The bytes must come from the same recipe, bound to the same image.
    pub fn adopt_statistics(&mut self, bytes: &[u8]) -> Result<()> {
        let Ok((VERSION, gathered)) = postcard::from_bytes::<(&str, Vec<Gathered>)>(bytes) else {
            let advice = "install the same version on every machine";
            return Err(Error::Failed(format!("The statistics do not come from Greyscope {VERSION}; {advice}.")));
        };
        self.adopted = gathered;
        self.renew_chain();
        Ok(())
    }

    /// All that reading this region reads of the input, once the statistics are known.
    pub fn needs(&self, region: Region, control: &Control) -> Result<Region> {
        self.chain().passes.iter().rev().try_fold(region, |region, pass| pass.needs(region, control))
    }

    /// The axes along which any part of the result takes as long to compute as all of it.
    pub fn uncut_axes(&self) -> Vec<Axis> {
        if self.fitting.passes.iter().any(|pass| pass.reads_whole_volumes()) {
            vec![Axis::Z, Axis::Y, Axis::X]
        } else if self.is_by_blocks() || self.chain().result.access() == Access::WholePages {
            vec![Axis::Y, Axis::X]
        } else {
            Vec::new()
        }
    }
}
