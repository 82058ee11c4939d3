//! One row of stored samples as grey values, whatever their width, sign and colour.

use super::raster::{Colour, Number, Raster};

impl Raster {
    pub(super) fn most(&self) -> f64 {
        if self.number == Number::Float { 1.0 } else { (u64::MAX >> (64 - self.bits)) as f64 }
    }

    pub fn greys(&self, bytes: &[u8], y: usize) -> Vec<f64> {
        let channel = |channel: usize| {
            let (row, first, step) =
                if self.planar { (channel * self.size.height + y, 0, 1) } else { (y, channel, self.channels) };
            self.numbers(&bytes[row * self.row_bytes()..][..self.row_bytes()], first, step)
        };
        let luma = |[red, green, blue]: [f64; 3]| green + 0.2126 * (red - green) + 0.0722 * (blue - green);
        let each = |grey: &dyn Fn(usize) -> f64| (0..self.size.width).map(grey).collect();
        let most = self.most();
        match &self.colour {
            Colour::Grey => channel(self.band),
            Colour::InvertedGrey => {
                // Floats have no white level to count down from, and signed integers mirror about -0.5.
                let white = [(Number::Unsigned, most), (Number::Signed, -1.0)]
                    .iter()
                    .find(|(number, _)| *number == self.number)
                    .map_or(0.0, |(_, white)| *white);
                channel(self.band).iter().map(|value| white - value).collect()
            }
            Colour::Palette { entries, .. } => {
                channel(0).iter().map(|&index| entries.get(index as usize).copied().map_or(0.0, luma)).collect()
            }
            Colour::Rgb | Colour::Bgr => {
                let [red, green, blue] = if self.colour == Colour::Rgb { [0, 1, 2] } else { [2, 1, 0] }.map(channel);
                red.iter().zip(green).zip(blue).map(|((&red, green), blue)| luma([red, green, blue])).collect()
            }
            Colour::YCbCr => {
                let ([grey, blue, red], middle) = ([0, 1, 2].map(channel), (most + 1.0) / 2.0);
                each(&|x| {
                    let (blue, red) = (blue[x] - middle, red[x] - middle);
                    let offsets = [1.402 * red, -0.344136 * blue - 0.714136 * red, 1.772 * blue];
                    luma(offsets.map(|offset| (grey[x] + offset).clamp(0.0, most)))
                })
            }
            Colour::Cmyk => {
                let inks = [0, 1, 2, 3].map(channel);
                each(&|x| luma([0, 1, 2].map(|ink| (most - inks[ink][x]) * (most - inks[3][x]) / most)))
            }
        }
    }

    /// Every `step`th sample of a row, from `first` on.
    fn numbers(&self, row: &[u8], first: usize, step: usize) -> Vec<f64> {
        let (bits, indices) = (self.bits, (0..self.size.width).map(|x| first + x * step));
        let number = |raw: u64| match (self.number, bits) {
            (Number::Unsigned, _) => raw as f64,
            (Number::Signed, _) => ((raw << (64 - bits)) as i64 >> (64 - bits)) as f64,
            (Number::Float, 16) => half::f16::from_bits(raw as u16).into(),
            (Number::Float, 24) => float_of_24_bits(raw),
            (Number::Float, 32) => f32::from_bits(raw as u32).into(),
            (Number::Float, _) => f64::from_bits(raw),
        };
        let packed = |index: usize| {
            let (start, end) = (index * bits, (index + 1) * bits);
            let around = row[start / 8..end.div_ceil(8)].iter().fold(0, |sum: u128, &byte| sum << 8 | u128::from(byte));
            (around >> (end.next_multiple_of(8) - end)) as u64 & u64::MAX >> (64 - bits)
        };
        let little_endian = |index: usize| {
            row[index * bits / 8..][..bits / 8].iter().rfold(0, |sum: u64, &byte| sum << 8 | u64::from(byte))
        };
        let usual = Samples { row, first, step, big_endian: self.big_endian };
        match (self.number, bits) {
            (Number::Unsigned, 8) => usual.read(u8::from_le_bytes),
            (Number::Unsigned, 16) => usual.read(u16::from_le_bytes),
            (Number::Signed, 16) => usual.read(i16::from_le_bytes),
            (Number::Signed, 32) => usual.read(i32::from_le_bytes),
            (Number::Float, 64) => usual.read(f64::from_le_bytes),
            _ if self.big_endian || !bits.is_multiple_of(8) => indices.map(packed).map(number).collect(),
            _ => indices.map(little_endian).map(number).collect(),
        }
    }
}

/// Photoshop's has a sign, 7 bits of exponent and 16 of fraction.
fn float_of_24_bits(raw: u64) -> f64 {
    const BIAS: i32 = 63;
    let sign = if raw >> 23 == 0 { 1.0 } else { -1.0 };
    let fraction = (raw & 0xffff) as f64 / 65536.0;
    sign * match (raw >> 16 & 0x7f) as i32 {
        0 => fraction * 2_f64.powi(1 - BIAS),
        0x7f if fraction == 0.0 => f64::INFINITY,
        0x7f => f64::NAN,
        exponent => (1.0 + fraction) * 2_f64.powi(exponent - BIAS),
    }
}

/// One channel of a row, in a type that Rust has.
struct Samples<'a> {
    row: &'a [u8],
    first: usize,
    step: usize,
    big_endian: bool,
}

impl Samples<'_> {
    fn read<const BYTES: usize, T: Into<f64>>(self, from_le_bytes: impl Fn([u8; BYTES]) -> T) -> Vec<f64> {
        let read = |pixel: &[[u8; BYTES]]| {
            let mut bytes = pixel[self.first];
            if self.big_endian {
                bytes.reverse();
            }
            from_le_bytes(bytes).into()
        };
        self.row.as_chunks().0.chunks_exact(self.step).map(read).collect()
    }
}
