//! Reads the version and the kernels' signatures from a SPIR-V module.

use std::collections::HashMap;

use super::Number;
use super::body::Body;
use super::signature::{Declared, Kind, Signature};
use crate::opencl::Version;

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

const OP_NAME: u32 = 5;
const OP_ENTRY_POINT: u32 = 15;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_FLOAT: u32 = 22;
const OP_TYPE_POINTER: u32 = 32;
const OP_FUNCTION: u32 = 54;
const OP_FUNCTION_PARAMETER: u32 = 55;
const KERNEL_MODEL: u32 = 6;
const CONSTANT_STORAGE: u32 = 0;
const LOCAL_STORAGE: u32 = 4;
const GLOBAL_STORAGE: u32 = 5;

pub struct Module {
    pub bytes: Vec<u8>,
    pub version: Version,
    /// A parameter's name is empty where the compiler dropped it.
    kernels: Vec<Signature>,
}

/// What the instructions so far have declared, by ID.
#[derive(Default)]
struct Declarations {
    names: HashMap<u32, String>,
    kinds: HashMap<u32, Kind>,
    entry_points: Vec<(u32, String)>,
    parameters: HashMap<u32, Vec<Declared>>,
    open_function: u32,
}

impl Module {
    pub fn parse(bytes: Vec<u8>) -> Result<Self, String> {
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let Some(([MAGIC, version, ..], mut rest)) = words.split_first_chunk::<HEADER_WORDS>() else {
            return Err("This is not a SPIR-V module. Give OpenCL C source the extension .cl".into());
        };
        let mut declarations = Declarations::default();
        while let Some(first) = rest.first() {
            let Some([_, operands @ ..]) = rest.split_off(..(first >> 16) as usize) else {
                return Err("This SPIR-V module is damaged or cut short. Compile it again".into());
            };
            declarations.read(first & 0xffff, operands);
        }
        let mut kernels = Vec::new();
        for (id, name) in declarations.entry_points {
            let declared = declarations.parameters.remove(&id).unwrap_or_default();
            kernels.push(Signature { name, line: 0, declared, body: Body::default() });
        }
        let version = Version(version >> 16 & 0xff, version >> 8 & 0xff);
        Ok(Self { bytes, version, kernels })
    }

    /// A module does not say what is `const` or signed, and may have no names. The source beside it tells those.
    pub fn signatures(&self, in_source: &[Signature]) -> Vec<Signature> {
        let mut kernels = self.kernels.clone();
        for kernel in &mut kernels {
            let twin = in_source.iter().find(|twin| twin.name == kernel.name);
            for (index, own) in kernel.declared.iter_mut().enumerate() {
                let in_twin = twin.and_then(|twin| twin.declared.get(index));
                if own.name.is_empty() {
                    own.name = in_twin.map_or(format!("p{}", index + 1), |twin| twin.name.clone());
                }
                if let Some(in_twin) = in_twin.filter(|in_twin| as_in_a_module(in_twin.kind) == own.kind) {
                    own.kind = in_twin.kind;
                    own.type_name = in_twin.type_name.clone();
                }
            }
            if let Some(twin) = twin {
                kernel.body = twin.body.clone();
            }
        }
        kernels
    }
}

impl Declarations {
    fn read(&mut self, operation: u32, operands: &[u32]) {
        match (operation, operands) {
            (OP_NAME, [id, name @ ..]) => drop(self.names.insert(*id, text(name))),
            (OP_ENTRY_POINT, [KERNEL_MODEL, id, name @ ..]) => self.entry_points.push((*id, text(name))),
            (OP_FUNCTION, [_, id, ..]) => self.open_function = *id,
            (OP_FUNCTION_PARAMETER, [type_id, id]) => {
                let declared = Declared {
                    name: self.names.remove(id).unwrap_or_default(),
                    kind: self.kinds.get(type_id).copied().unwrap_or(Kind::Other),
                    type_name: format!("%{type_id}"),
                    line: 0,
                };
                self.parameters.entry(self.open_function).or_default().push(declared);
            }
            (_, [id, details @ ..]) => {
                if let Some(kind) = self.kind_declared_by(operation, details) {
                    self.kinds.insert(*id, kind);
                }
            }
            _ => {}
        }
    }

    fn kind_declared_by(&self, operation: u32, details: &[u32]) -> Option<Kind> {
        Some(match (operation, details) {
            (OP_TYPE_INT, [8, ..]) => Kind::Scalar(Number::Uchar),
            (OP_TYPE_INT, [16, ..]) => Kind::Scalar(Number::Ushort),
            (OP_TYPE_INT, [32, ..]) => Kind::Scalar(Number::Int),
            (OP_TYPE_FLOAT, [32]) => Kind::Scalar(Number::Float),
            (OP_TYPE_POINTER, [LOCAL_STORAGE, _]) => Kind::Local,
            (OP_TYPE_POINTER, [storage @ (CONSTANT_STORAGE | GLOBAL_STORAGE), to]) => {
                let Kind::Scalar(element) = *self.kinds.get(to)? else { return None };
                Kind::Buffer { element: Some(element), is_read_only: *storage == CONSTANT_STORAGE }
            }
            _ => return None,
        })
    }
}

/// What is left of a source's type in a module.
fn as_in_a_module(kind: Kind) -> Kind {
    let plain = |number: Number| match number {
        Number::Char => Number::Uchar,
        Number::Short => Number::Ushort,
        Number::Uint => Number::Int,
        other => other,
    };
    match kind {
        Kind::Scalar(number) => Kind::Scalar(plain(number)),
        Kind::Buffer { element, .. } => Kind::Buffer { element: element.map(plain), is_read_only: false },
        other => other,
    }
}

fn text(words: &[u32]) -> String {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
