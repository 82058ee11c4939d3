//! Reads a file from a position of its own, so that several threads can share the file.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use super::cause::Caused;
use crate::picture::require_memory;
use crate::platform::FileAt;

pub struct FileCursor<'a> {
    file: &'a File,
    position: u64,
}

impl<'a> FileCursor<'a> {
    pub fn at(file: &'a File, position: u64) -> BufReader<Self> {
        BufReader::new(Self { file, position })
    }
}

impl Read for FileCursor<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(bytes, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for FileCursor<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.file.metadata()?.len().checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

pub fn read_whole(file: &File) -> Caused<Vec<u8>> {
    let length = file.metadata()?.len();
    require_memory(length, || "The file".into())?;
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, 0)?;
    Ok(bytes)
}
