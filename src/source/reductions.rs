//! The statistics that were gathered from a source, in a form that another process can take over.

use std::any::{Any, type_name};
use std::collections::HashMap;
use std::sync::Arc;

use crate::picture::{Reducer, Region};

/// A reducer's name, and what it has reduced.
type Key = (String, Region);
pub type EncodedReductions = HashMap<Key, Vec<u8>>;

#[derive(Default)]
pub struct Reductions {
    known: HashMap<Key, Arc<dyn AnyReducer>>,
    /// From another process. Each is decoded when it is asked for, since only then is its type known.
    pub adopted: EncodedReductions,
    /// Whether those of every channel must be kept, because they are going to be handed on.
    pub keeps_every_channel: bool,
}

trait AnyReducer: Any + Send + Sync {
    fn encode(&self) -> Vec<u8>;
}

impl<R: Reducer> AnyReducer for R {
    fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("it is plain data")
    }
}

impl Reductions {
    pub fn get<R: Reducer>(&mut self, region: Region) -> Option<Arc<R>> {
        let key = (type_name::<R>().into(), region);
        if let Some(bytes) = self.adopted.remove(&key) {
            self.insert::<R>(region, Arc::new(postcard::from_bytes(&bytes).ok()?));
        }
        let known: Arc<dyn Any + Send + Sync> = self.known.get(&key)?.clone();
        Some(known.downcast().expect("the key names the type"))
    }

    pub fn insert<R: Reducer>(&mut self, region: Region, reduced: Arc<R>) {
        self.known.insert((type_name::<R>().into(), region), reduced);
    }

    pub fn encode(&self) -> EncodedReductions {
        self.known.iter().map(|(key, reduced)| (key.clone(), reduced.encode())).collect()
    }
}
