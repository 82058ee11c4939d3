//! Reads the version and the kernels' signatures from a SPIR-V module.

use std::collections::HashMap;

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
const GLOBAL_STORAGE: u32 = 5;

pub struct Module {
    pub bytes: Vec<u8>,
    pub version: Version,
    /// A parameter's name is empty where the compiler dropped it.
    kernels: Vec<Signature>,
}

impl Module {
    pub fn parse(bytes: Vec<u8>) -> Result<Self, String> {
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let Some(([MAGIC, version, ..], mut rest)) = words.split_first_chunk::<HEADER_WORDS>() else {
            return Err("This is not a SPIR-V module. Give OpenCL C source the extension .cl".into());
        };
        let text = |words: &[u32]| {
            let bytes: Vec<u8> =
                words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let (mut names, mut kinds, mut entries) = (HashMap::new(), HashMap::new(), Vec::new());
        let (mut functions, mut function) = (HashMap::<u32, Vec<Declared>>::new(), 0);
        while let Some(first) = rest.first() {
            let instruction = rest.split_off(..(first >> 16) as usize).and_then(<[u32]>::split_first);
            match (first & 0xffff, instruction.ok_or("This SPIR-V module is damaged or cut short. Compile it again")?.1)
            {
                (OP_NAME, [id, name @ ..]) => drop(names.insert(*id, text(name))),
                (OP_ENTRY_POINT, [KERNEL_MODEL, id, name @ ..]) => entries.push((*id, text(name))),
                (OP_TYPE_INT, [id, 32, ..]) => drop(kinds.insert(*id, Kind::Int)),
                (OP_TYPE_FLOAT, [id, 32]) => drop(kinds.insert(*id, Kind::Float)),
                (OP_TYPE_POINTER, [id, GLOBAL_STORAGE, to]) if kinds.get(to) == Some(&Kind::Float) => {
                    kinds.insert(*id, Kind::Floats);
                }
                (OP_FUNCTION, [_, id, ..]) => function = *id,
                (OP_FUNCTION_PARAMETER, [type_id, id]) => functions.entry(function).or_default().push(Declared {
                    name: names.remove(id).unwrap_or_default(),
                    kind: kinds.get(type_id).copied().unwrap_or(Kind::Other),
                    is_const: false,
                    line: 0,
                }),
                _ => {}
            }
        }
        let kernel = |(id, name)| Signature { name, line: 0, declared: functions.remove(&id).unwrap_or_default() };
        let (kernels, version) =
            (entries.into_iter().map(kernel).collect(), Version(version >> 16 & 0xff, version >> 8 & 0xff));
        Ok(Self { bytes, version, kernels })
    }

    /// A parameter without a name takes the one that it has in the source, or else `p` and its place.
    pub fn signatures(&self, in_source: &[Signature]) -> Vec<Signature> {
        let mut kernels = self.kernels.clone();
        for Signature { name, declared, .. } in &mut kernels {
            let twin = in_source.iter().find(|twin| twin.name == *name);
            for (index, own) in declared.iter_mut().enumerate().filter(|(_, own)| own.name.is_empty()) {
                let in_twin = twin.and_then(|twin| twin.declared.get(index));
                own.name = in_twin.map_or(format!("p{}", index + 1), |twin| twin.name.clone());
            }
        }
        kernels
    }
}
