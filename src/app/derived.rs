//! A value that another thread works out from a key, and works out again when the key changes.

use std::sync::Arc;

use crate::control::Control;
use crate::error::{Error, Result};

pub struct Derived<Key, Value> {
    /// What was last asked for. It stays after a failure, so that the work is not tried again and again.
    asked: Option<Key>,
    running: Option<Arc<Control>>,
    /// It stays until the next is there.
    known: Option<(Key, Value)>,
}

impl<Key, Value> Default for Derived<Key, Value> {
    fn default() -> Self {
        Self { asked: None, running: None, known: None }
    }
}

impl<Key: Clone + PartialEq, Value> Derived<Key, Value> {
    /// The control for work that is to start now. Work for another key is stopped first, so it may take several calls.
    pub fn begin(&mut self, key: &Key) -> Option<Arc<Control>> {
        if self.asked.as_ref() == Some(key) {
            return None;
        }
        if self.running.is_some() {
            self.interrupt();
            return None;
        }
        self.asked = Some(key.clone());
        self.running = Some(Arc::default());
        self.running.clone()
    }

    /// The next `begin` starts it anew.
    pub fn interrupt(&self) {
        if let Some(control) = &self.running {
            control.supersede();
        }
    }

    pub fn end(&mut self, outcome: Result<Value>) -> Result<()> {
        self.running = None;
        match outcome {
            Ok(value) => self.known = self.asked.clone().map(|key| (key, value)),
            Err(Error::Cancelled) => self.asked = None,
            Err(error) => {
                self.known = None;
                return Err(error);
            }
        }
        Ok(())
    }

    pub fn progress(&self) -> Option<f32> {
        self.running.as_ref().map(|control| control.progress())
    }

    /// Whatever it was worked out from.
    pub fn latest(&self) -> Option<(&Key, &Value)> {
        self.known.as_ref().map(|(key, value)| (key, value))
    }

    pub fn value_for(&self, key: &Key) -> Option<&Value> {
        self.latest().filter(|(known, _)| *known == key).map(|(_, value)| value)
    }
}
