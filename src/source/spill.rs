//! Pages that do not fit in memory and would be slow to get again wait in a temporary file.

use std::collections::hash_map::{Entry, HashMap};
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::picture::{Axis, Block, PagePosition};
use crate::platform::{FileAt, TEMPORARY_FOLDER_VARIABLE};

#[derive(Default)]
pub struct Spill {
    file: Option<File>,
    offsets: HashMap<PagePosition, u64>,
}

impl Spill {
    pub fn has(&self, page: PagePosition) -> bool {
        self.offsets.contains_key(&page)
    }

    /// The block is of whole pages.
    pub fn add(&mut self, block: &Block) -> Result<()> {
        self.append(block).map_err(failure)
    }

    fn append(&mut self, block: &Block) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        for page in block.region().pages() {
            if let Entry::Vacant(entry) = self.offsets.entry(page) {
                let offset = file.seek(SeekFrom::End(0))?;
                file.write_all(block.bytes_of(page))?;
                entry.insert(offset);
            }
        }
        Ok(())
    }

    /// Fills in those of the block's pages that are here. The block is of whole rows.
    pub fn copy_to(&self, block: &mut Block) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let skipped = (block.region().along(Axis::Y).start * block.row_bytes()) as u64;
        let copied = block.par_pages_mut().try_for_each(|(page, bytes)| match self.offsets.get(&page) {
            Some(offset) => file.read_exact_at(bytes, offset + skipped),
            None => Ok(()),
        });
        copied.map_err(failure)
    }
}

fn failure(error: io::Error) -> Error {
    Error::Failed(format!(
        "The stack does not fit in memory, and its pages cannot wait in {}: {error}. Set {TEMPORARY_FOLDER_VARIABLE} to a folder with more room.",
        std::env::temp_dir().display()
    ))
}
