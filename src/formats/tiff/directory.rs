//! Lays out one little-endian directory. The `tiff` crate puts each directory straight after its pixels, but
//! ImageJ reads a stack only if all its pixels are consecutive.

use tiff::tags::{Tag, Type};

pub struct Directory {
    is_big: bool,
    /// In order of tag: the tag, the type, the count and the bytes. A tag that is added twice is there twice.
    entries: Vec<(u16, Type, usize, Vec<u8>)>,
}

impl Directory {
    pub fn new(is_big: bool) -> Self {
        Self { is_big, entries: Vec::new() }
    }

    fn put<T: bytemuck::Pod>(&mut self, tag: Tag, kind: Type, values: &[T]) {
        let place = self.entries.partition_point(|(other, ..)| *other <= tag.to_u16());
        self.entries.insert(place, (tag.to_u16(), kind, values.len(), bytemuck::cast_slice(values).into()));
    }

    pub fn bytes(&mut self, tag: Tag, values: &[u8]) {
        self.put(tag, Type::BYTE, values);
    }

    pub fn opaque_bytes(&mut self, tag: Tag, values: &[u8]) {
        self.put(tag, Type::UNDEFINED, values);
    }

    pub fn shorts(&mut self, tag: Tag, values: &[u16]) {
        self.put(tag, Type::SHORT, values);
    }

    pub fn longs(&mut self, tag: Tag, values: &[u32]) {
        self.put(tag, Type::LONG, values);
    }

    pub fn offsets(&mut self, tag: Tag, values: &[u64]) {
        match self.is_big {
            true => self.put(tag, Type::LONG8, values),
            false => self.longs(tag, &values.iter().map(|&value| value as u32).collect::<Vec<_>>()),
        }
    }

    pub fn text(&mut self, tag: Tag, text: &str) {
        self.put(tag, Type::ASCII, &[text.replace('\0', " ").as_bytes(), &[0]].concat());
    }

    pub fn ratio(&mut self, tag: Tag, value: f64) {
        // Some readers take both halves as signed.
        let largest = (f64::from(i32::MAX) / value.max(1.0)).floor().max(1.0);
        let is_exact = |denominator: &f64| {
            *denominator < largest && ((value * denominator).round() / denominator / value - 1.0).abs() < 1e-12
        };
        let denominator = [1.0, 1e6].into_iter().find(is_exact).unwrap_or(largest);
        self.put(tag, Type::RATIONAL, &[[(value * denominator).round() as u32, denominator as u32]]);
    }

    /// The directory, for this place in the file, and then its long values. The next directory follows those.
    pub fn serialise(&self, position: u64, is_last: bool) -> Vec<u8> {
        let (count_bytes, word_bytes) = if self.is_big { (8, 8) } else { (2, 4) };
        let word = |number: u64| number.to_le_bytes()[..word_bytes].to_vec();
        let values_start = position + (count_bytes + self.entries.len() * (4 + 2 * word_bytes) + word_bytes) as u64;
        let (mut table, mut values) = (self.entries.len().to_le_bytes()[..count_bytes].to_vec(), Vec::<u8>::new());
        for (tag, kind, count, bytes) in &self.entries {
            table.extend([tag.to_le_bytes(), kind.to_u16().to_le_bytes()].as_flattened());
            table.extend(word(*count as u64));
            if bytes.len() <= word_bytes {
                table.extend(bytes.iter().chain(&[0; 8]).take(word_bytes));
            } else {
                table.extend(word(values_start + values.len() as u64));
                values.extend(bytes.iter().chain(&[0]).take(bytes.len().next_multiple_of(2)));
            }
        }
        table.extend(word(if is_last { 0 } else { values_start + values.len() as u64 }));
        [table, values].concat()
    }
}
