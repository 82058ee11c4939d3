use std::sync::Arc;

use super::Operation;

/// An image that an operation reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// The step's input, with its missing pixels filled.
    Input,
    /// The step's input as it is, for an operation that knows about missing pixels.
    InputWithMissing,
    /// One of the binding's further images, as it is.
    Image(usize),
    /// The output of one of the step's earlier operations.
    Output(usize),
}

#[derive(Clone)]
pub struct Part {
    pub operation: Arc<dyn Operation>,
    pub operands: Vec<Operand>,
}

/// A step's operations, in order. The last one gives its result.
#[derive(Clone, Default)]
pub struct Parts {
    pub list: Vec<Part>,
}

impl Parts {
    pub fn of(operation: impl Operation + 'static) -> Self {
        Self::default().then(operation)
    }

    /// The last operation's output, or with none, the step's input.
    pub fn latest(&self) -> Operand {
        self.list.len().checked_sub(1).map_or(Operand::Input, Operand::Output)
    }

    pub fn then(self, operation: impl Operation + 'static) -> Self {
        let latest = self.latest();
        self.then_on(&[latest], operation)
    }

    /// The operation reads the latest image and then `second`.
    pub fn then_with(self, second: Operand, operation: impl Operation + 'static) -> Self {
        let latest = self.latest();
        self.then_on(&[latest, second], operation)
    }

    pub fn then_on(mut self, operands: &[Operand], operation: impl Operation + 'static) -> Self {
        self.list.push(Part { operation: Arc::new(operation), operands: operands.into() });
        self
    }

    pub fn reads(&self, operand: Operand) -> bool {
        self.list.iter().any(|part| part.operands.contains(&operand))
    }
}
