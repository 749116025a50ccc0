//! Scalar arguments that can change between the replays of a graph.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use parking_lot::Mutex;

use super::{Arguments, Binder};
use crate::Result;
use crate::memory::ElementType;
use crate::schedule::{Arg, Value};

/// An argument whose value is read at each submit or replay. A clone is the same variable.
///
/// See [`Graph`](crate::Graph) for an example.
#[derive(Clone)]
pub struct Variable<T>(Arc<VariableCell>, PhantomData<T>);

pub struct VariableCell(Mutex<Value>);

impl VariableCell {
    pub fn get(&self) -> Value {
        self.0.lock().clone()
    }
}

impl<T: Pod> Variable<T> {
    /// A variable with this value.
    pub fn new(value: T) -> Self {
        Self(Arc::new(VariableCell(Mutex::new(Value::from(bytemuck::bytes_of(&value))))), PhantomData)
    }

    /// Its value now.
    pub fn get(&self) -> T {
        bytemuck::pod_read_unaligned(&self.0.get())
    }

    /// Changes it for later submits and replays. Earlier ones keep the value that they had.
    pub fn set(&self, value: T) {
        self.0.0.lock().copy_from_slice(bytemuck::bytes_of(&value));
    }
}

impl<T: Pod> Arguments for &Variable<T> {
    fn bind(self, binder: &mut Binder<'_>) -> Result<()> {
        binder.command.values.push((self.0.clone(), self.0.get()));
        binder.value(ElementType::of::<T>(), Arg::Variable(self.0.clone()))
    }
}
