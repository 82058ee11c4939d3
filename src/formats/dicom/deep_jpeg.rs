//! Lossy JPEG of 12 bits in one channel, which X-ray, MR and nuclear archives use and the JPEG crates do not read.
//!
//! This is the extended sequential process of ITU-T T.81, with Huffman coding.

use std::f64::consts::{FRAC_1_SQRT_2, PI};
use std::sync::LazyLock;

use crate::formats::jpeg::{START_OF_SCAN, segments};
use crate::picture::Size;

const SEQUENTIAL_FRAMES: [u8; 2] = [0xc0, 0xc1];
const HUFFMAN_TABLES: u8 = 0xc4;
const QUANTISATION_TABLES: u8 = 0xdb;
const RESTART_INTERVAL: u8 = 0xdd;
const FIRST_RESTART: u8 = 0xd0;
const SIXTEEN_ZEROS: u8 = 0xf0;
const SAMPLE_BITS: u8 = 12;
const SIDE: usize = 8;
const AREA: usize = SIDE * SIDE;
const LONGEST_CODE: usize = 16;

/// The place in a block of each coefficient that is stored: they run to and fro along its diagonals.
static ZIGZAG: LazyLock<[usize; AREA]> = LazyLock::new(|| {
    let mut places = std::array::from_fn(|place| place);
    places.sort_by_key(|place| {
        let diagonal = place / SIDE + place % SIDE;
        (diagonal, if diagonal % 2 == 1 { place / SIDE } else { place % SIDE })
    });
    places
});

/// For each position along a side, the weight of each frequency.
static COSINES: LazyLock<[[f64; SIDE]; SIDE]> = LazyLock::new(|| {
    let weight = |position: usize, frequency: usize| {
        let scale = if frequency == 0 { FRAC_1_SQRT_2 } else { 1.0 };
        scale / 2.0 * (((2 * position + 1) * frequency) as f64 * PI / 16.0).cos()
    };
    std::array::from_fn(|position| std::array::from_fn(|frequency| weight(position, frequency)))
});

/// None if the stream is damaged, or is not one channel of this size.
pub fn decode(stream: &[u8], size: Size) -> Option<Vec<u16>> {
    let mut tables = Tables::default();
    let mut frame = None;
    for (marker, contents) in segments(stream) {
        match marker {
            HUFFMAN_TABLES => tables.add_huffman(contents)?,
            QUANTISATION_TABLES => tables.add_quantisation(contents)?,
            RESTART_INTERVAL => tables.restart_interval = u16::from_be_bytes(*contents.first_chunk()?).into(),
            START_OF_SCAN => return Scan::new(frame?, contents, &tables, size)?.decode(size),
            _ if SEQUENTIAL_FRAMES.contains(&marker) => frame = Some(contents),
            _ => {}
        }
    }
    None
}

#[derive(Clone, Copy)]
struct HuffmanTable<'a> {
    /// How many codes there are of each length.
    counts: &'a [u8],
    symbols: &'a [u8],
}

#[derive(Default)]
struct Tables<'a> {
    /// Those for a block's first coefficient, and then those for the others.
    huffman: [[Option<HuffmanTable<'a>>; 4]; 2],
    /// The steps are in the order in which coefficients are stored.
    quantisation: [Option<Vec<f64>>; 4],
    /// In blocks, or 0 if there are no restarts.
    restart_interval: usize,
}

impl<'a> Tables<'a> {
    fn add_huffman(&mut self, mut bytes: &'a [u8]) -> Option<()> {
        while let Some(&kind) = bytes.split_off_first() {
            let (class, index) = halves(kind);
            let counts = bytes.split_off(..LONGEST_CODE)?;
            let symbols = bytes.split_off(..counts.iter().copied().map(usize::from).sum())?;
            *self.huffman.get_mut(class)?.get_mut(index)? = Some(HuffmanTable { counts, symbols });
        }
        Some(())
    }

    fn add_quantisation(&mut self, mut bytes: &[u8]) -> Option<()> {
        while let Some(&kind) = bytes.split_off_first() {
            let (precision, index) = halves(kind);
            let width = if precision == 0 { 1 } else { 2 };
            let step = |bytes: &[u8]| bytes.iter().fold(0.0, |sum, &byte| 256.0 * sum + f64::from(byte));
            let steps = bytes.split_off(..width * AREA)?.chunks(width).map(step).collect();
            *self.quantisation.get_mut(index)? = Some(steps);
        }
        Some(())
    }
}

/// The upper and the lower four bits.
fn halves(byte: u8) -> (usize, usize) {
    (usize::from(byte >> 4), usize::from(byte & 0xf))
}

struct Scan<'a> {
    bits: Bits<'a>,
    first_table: HuffmanTable<'a>,
    other_table: HuffmanTable<'a>,
    steps: &'a [f64],
    restart_interval: usize,
    /// A block's first coefficient is stored as its difference from this one of the block before.
    last_first: f64,
}

impl<'a> Scan<'a> {
    fn new(frame: &[u8], scan: &'a [u8], tables: &'a Tables, size: Size) -> Option<Self> {
        let &[SAMPLE_BITS, y_high, y_low, x_high, x_low, 1, _, _, quantisation] = frame else {
            return None;
        };
        let width = u16::from_be_bytes([x_high, x_low]);
        let height = u16::from_be_bytes([y_high, y_low]);
        if Size::new(width.into(), height.into()) != size {
            return None;
        }
        // The last three bytes matter only to progressive scans, and some writers leave them wrong.
        let (&[1, _, selectors, _, _, _], bytes) = scan.split_first_chunk()? else { return None };
        let (first, other) = halves(selectors);
        Some(Self {
            bits: Bits { bytes, byte: 0, bits_left: 0 },
            first_table: (*tables.huffman[0].get(first)?)?,
            other_table: (*tables.huffman[1].get(other)?)?,
            steps: tables.quantisation.get(usize::from(quantisation))?.as_deref()?,
            restart_interval: tables.restart_interval,
            last_first: 0.0,
        })
    }

    fn decode(mut self, size: Size) -> Option<Vec<u16>> {
        let middle = f64::from(1 << (SAMPLE_BITS - 1));
        let across = size.width.div_ceil(SIDE);
        let mut samples = vec![0; size.area()];
        for index in 0..across * size.height.div_ceil(SIDE) {
            if index > 0 && index.is_multiple_of(self.restart_interval) {
                self.bits.restart(index / self.restart_interval - 1)?;
                self.last_first = 0.0;
            }
            let block = transform_rows(transform_rows(self.coefficients()?));
            let left = index % across * SIDE;
            let rows = samples.chunks_exact_mut(size.width).skip(index / across * SIDE);
            for (row, values) in rows.zip(block) {
                for (sample, value) in row[left..].iter_mut().zip(values) {
                    *sample = (value + middle).round().clamp(0.0, 2.0 * middle - 1.0) as u16;
                }
            }
        }
        Some(samples)
    }

    /// Those of the next block.
    fn coefficients(&mut self) -> Option<[[f64; SIDE]; SIDE]> {
        let mut block = [[0.0; SIDE]; SIDE];
        let length = self.bits.symbol(self.first_table)?;
        self.last_first += self.bits.number(length.into())?;
        block[0][0] = self.last_first * self.steps[0];
        let mut index = 1;
        while index < AREA {
            let symbol = self.bits.symbol(self.other_table)?;
            let (zeros, length) = halves(symbol);
            if length == 0 && symbol != SIXTEEN_ZEROS {
                break;
            }
            index += zeros;
            let place = *ZIGZAG.get(index)?;
            block.as_flattened_mut()[place] = self.bits.number(length)? * self.steps[index];
            index += 1;
        }
        Some(block)
    }
}

/// The inverse cosine transform of each row. The rows become columns, so doing it twice transforms the block.
fn transform_rows(block: [[f64; SIDE]; SIDE]) -> [[f64; SIDE]; SIDE] {
    COSINES.map(|weights| block.map(|row| row.iter().zip(weights).map(|(value, weight)| value * weight).sum()))
}

struct Bits<'a> {
    bytes: &'a [u8],
    byte: u8,
    bits_left: u8,
}

impl Bits<'_> {
    fn next(&mut self) -> Option<usize> {
        if self.bits_left == 0 {
            self.byte = *self.bytes.split_off_first()?;
            self.bits_left = 8;
            // A zero follows each byte of data that would otherwise start a marker.
            if self.byte == 0xff && *self.bytes.split_off_first()? != 0 {
                return None;
            }
        }
        self.bits_left -= 1;
        Some(usize::from(self.byte >> self.bits_left & 1))
    }

    /// The codes of one length are consecutive numbers, which go on from those that are one bit shorter.
    fn symbol(&mut self, table: HuffmanTable) -> Option<u8> {
        let mut rank = 0;
        let mut symbols = table.symbols;
        for &count in table.counts {
            rank = 2 * rank + self.next()?;
            let of_this_length = symbols.split_off(..usize::from(count))?;
            if let Some(&symbol) = of_this_length.get(rank) {
                return Some(symbol);
            }
            rank -= of_this_length.len();
        }
        None
    }

    /// A number of so many bits, which is negative if the first of them is 0.
    fn number(&mut self, length: usize) -> Option<f64> {
        if length > LONGEST_CODE {
            return None;
        }
        let mut number = 0;
        for _ in 0..length {
            number = 2 * number + self.next()?;
        }
        let greatest = (1 << length) - 1;
        Some(if number > greatest / 2 { number as f64 } else { number as f64 - greatest as f64 })
    }

    /// Passes the marker of the restart with this index. Any number of 0xff may come before it.
    fn restart(&mut self, index: usize) -> Option<()> {
        self.bits_left = 0;
        let fill = self.bytes.iter().position(|byte| *byte != 0xff).filter(|fill| *fill > 0)?;
        let marker = self.bytes.split_off(..=fill)?[fill];
        (marker == FIRST_RESTART + (index % 8) as u8).then_some(())
    }
}
