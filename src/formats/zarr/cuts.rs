//! Where a step that works by blocks cuts the image moves its values a little. So all the processes that write one store
//! cut where the first of them did.

use std::fs;
use std::path::PathBuf;

use crate::error::Result;
use crate::formats::atomic::{cannot_write, write_unless_taken};
use crate::formats::cause::Caused;
use crate::picture::{Axis, Extent};

/// Of one image of an unfinished store.
pub struct SharedCuts {
    /// The store's name, for messages.
    pub(super) store: PathBuf,
    /// Where its processes keep their records.
    pub(super) folder: PathBuf,
    pub(super) image: usize,
}

impl SharedCuts {
    /// The extent of the blocks that was proposed first, by any process.
    pub fn agree(&self, pass: usize, channel: usize, proposal: Extent) -> Result<Extent> {
        let file = self.folder.join(format!("cuts-{}-{pass}-{channel}", self.image));
        let agree = || -> Caused<Extent> {
            fs::create_dir_all(&self.folder)?;
            write_unless_taken(&file, &serde_json::to_vec(&Axis::ALL.map(|axis| proposal.along(axis)))?)?;
            let lengths: [usize; 5] = serde_json::from_slice(&fs::read(&file)?).unwrap_or_default();
            if lengths.contains(&0) {
                return Err("its record of where the image is cut is damaged; remove the store".into());
            }
            Ok(Extent::from_fn(|axis| lengths[axis as usize]))
        };
        agree().map_err(|cause| cannot_write(&self.store, cause))
    }
}
