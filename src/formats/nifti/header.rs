//! The two versions' headers have the same fields, in other places and types.

use crate::formats::fields::Fields;

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    One,
    Two,
}

#[derive(Clone, Copy)]
enum Stored {
    U8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

/// Its place and type in each version.
#[derive(Clone, Copy)]
pub struct Field([(usize, Stored); 2]);

pub const HEADER_BYTES: Field = Field([(0, Stored::I32), (0, Stored::I32)]);
pub const DIMENSIONS: Field = Field([(40, Stored::I16), (16, Stored::I64)]);
pub const INTENT: Field = Field([(68, Stored::I16), (504, Stored::I32)]);
pub const DATA_TYPE_AND_BITS: Field = Field([(70, Stored::I16), (12, Stored::I16)]);
/// The first is the handedness of the quaternion's axes.
pub const SPACINGS: Field = Field([(76, Stored::F32), (104, Stored::F64)]);
pub const DATA_START: Field = Field([(108, Stored::F32), (168, Stored::I64)]);
pub const SLOPE_AND_INTERCEPT: Field = Field([(112, Stored::F32), (176, Stored::F64)]);
pub const SLICE_ORDER: Field = Field([(122, Stored::U8), (496, Stored::I32)]);
pub const UNITS: Field = Field([(123, Stored::U8), (500, Stored::I32)]);
pub const WHITE_AND_BLACK: Field = Field([(124, Stored::F32), (192, Stored::F64)]);
/// The quaternion's, and then the affine's.
pub const FORM_CODES: Field = Field([(252, Stored::I16), (344, Stored::I32)]);
pub const QUATERNION: Field = Field([(256, Stored::F32), (352, Stored::F64)]);
pub const QUATERNION_ORIGIN: Field = Field([(268, Stored::F32), (376, Stored::F64)]);
/// Three rows of four.
pub const AFFINE: Field = Field([(280, Stored::F32), (400, Stored::F64)]);

pub const DESCRIPTION_BYTES: usize = 80;

impl Version {
    /// A header whose data is in another file counts too, so that it can be refused by name.
    pub fn of(head: &[u8]) -> Option<Self> {
        [Self::One, Self::Two].into_iter().find(|version| {
            let (offset, magic) = version.magic();
            let size = version.header_bytes() as u32;
            let has_size = head.starts_with(&size.to_le_bytes()) || head.starts_with(&size.to_be_bytes());
            has_size && matches!(head.get(offset..offset + 3), Some([b'n', b'+' | b'i', digit]) if *digit == magic[2])
        })
    }

    pub fn header_bytes(self) -> usize {
        [348, 540][self as usize]
    }

    pub fn magic(self) -> (usize, &'static [u8]) {
        match self {
            Self::One => (344, b"n+1\0"),
            Self::Two => (4, b"n+2\0\r\n\x1a\n"),
        }
    }

    pub fn description_start(self) -> usize {
        [148, 240][self as usize]
    }
}

impl Stored {
    fn bytes(self) -> usize {
        [1, 2, 4, 8, 4, 8][self as usize]
    }
}

pub struct Header {
    pub version: Version,
    pub fields: Fields,
}

impl Header {
    pub fn numbers<const COUNT: usize>(&self, field: Field) -> [f64; COUNT] {
        let (start, stored) = field.0[self.version as usize];
        std::array::from_fn(|index| {
            let offset = start + index * stored.bytes();
            match stored {
                Stored::U8 => self.fields.get::<u8>(offset).into(),
                Stored::I16 => self.fields.get::<i16>(offset).into(),
                Stored::I32 => self.fields.get::<i32>(offset).into(),
                Stored::I64 => self.fields.get::<i64>(offset) as f64,
                Stored::F32 => self.fields.get::<f32>(offset).into(),
                Stored::F64 => self.fields.get(offset),
            }
        })
    }

    pub fn integer(&self, field: Field) -> i64 {
        self.numbers::<1>(field)[0] as i64
    }

    pub fn put(&mut self, field: Field, values: &[f64]) {
        let (start, stored) = field.0[self.version as usize];
        for (index, &value) in values.iter().enumerate() {
            let offset = start + index * stored.bytes();
            match stored {
                Stored::U8 => self.fields.put(offset, &[value as u8]),
                Stored::I16 => self.fields.put(offset, &[value as i16]),
                Stored::I32 => self.fields.put(offset, &[value as i32]),
                Stored::I64 => self.fields.put(offset, &[value as i64]),
                Stored::F32 => self.fields.put(offset, &[value as f32]),
                Stored::F64 => self.fields.put(offset, &[value]),
            }
        }
    }
}
