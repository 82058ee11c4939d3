use std::borrow::Cow;
use std::sync::Arc;

use super::{Binding, Declaration, Domain, Input, Parameter, Step, Value, Work};
use crate::error::{Error, Result};
use crate::opencl::Argument;
use crate::picture::{Plane, Size};
use crate::user_kernel::{Interface, KernelParameter, UserKernel};

pub static KERNEL: Declaration = Declaration {
    name: "kernel",
    help: "Runs your own OpenCL kernel, with any parameters that it has. It has no reference, so it is not checked. \
        Gives f32.",
    parameters: &[Parameter::new(
        "file",
        "Its OpenCL C source, or a SPIR-V module.",
        Domain::Text("a path to a .cl or .spv file"),
        Value::Text(Cow::Borrowed("")),
    )
    .naming_file()],
    examples: &[],
    bind,
};

/// A user's kernel, fitted to its input.
#[derive(Clone)]
pub struct KernelCall {
    pub kernel: Arc<UserKernel>,
    /// For each of its own parameters. None is the output's height.
    pub arguments: Vec<Option<Argument>>,
    pub input: Size,
    pub output: Size,
}

impl KernelCall {
    pub fn interface(&self) -> &Interface {
        self.kernel.interface.as_ref().expect("a kernel with a mistake is never fitted")
    }
}

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let (kernel, interface) = step.sound_kernel()?;
    let side = |length: usize| ((length as f64 * interface.annotations.scale).round() as usize).max(1);
    let output = Size::new(side(input.size.width), side(input.size.height));
    Plane::check_size(output)?;
    let call = KernelCall { kernel: kernel.clone(), arguments: step.kernel_arguments()?, input: input.size, output };
    Ok(Binding::new(Work::Kernel(call)).giving_other_quantity())
}

impl Step {
    pub(super) fn sound_kernel(&self) -> Result<(&Arc<UserKernel>, &Interface)> {
        let Some(kernel) = &self.kernel else {
            return Err(Error::Usage(match self.text("file") {
                "" => "kernel needs a file, as in kernel:file=mine.cl.".into(),
                file => format!("The kernel {file} is a program, and has not been allowed to run."),
            }));
        };
        Ok((kernel, kernel.interface.as_ref().map_err(|mistake| Error::Failed(format!("{mistake}.")))?))
    }

    pub(super) fn kernel_arguments(&self) -> Result<Vec<Option<Argument>>> {
        let (kernel, interface) = self.sound_kernel()?;
        let own = || interface.parameters.iter().filter(|parameter| !parameter.is_height());
        if let Some((key, _)) = self.settings.iter().find(|(key, _)| own().all(|parameter| parameter.name != **key)) {
            let names: Vec<&str> = own().map(|parameter| &*parameter.name).collect();
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            return Err(Error::Usage(format!("{} has no parameter {key:?}; it takes {names}.", kernel.name())));
        }
        let argument = |parameter @ KernelParameter { name, is_whole, .. }: &KernelParameter| {
            if parameter.is_height() {
                return Ok(None);
            }
            let Some(value) = self.setting(parameter) else {
                let message = format!(
                    "{name} has no value. Add `// @param {name} DEFAULT LEAST MOST`, or give the step {name}=VALUE"
                );
                return Err(Error::Failed(format!("{}.", kernel.at_signature(interface, message))));
            };
            if !parameter.takes(value) {
                let accepts = Domain::describe_numbers(&parameter.range(), *is_whole);
                return Err(Error::Usage(format!("{}'s {name} must be {accepts}, not {value}.", kernel.name())));
            }
            Ok(Some(if *is_whole { Argument::Int(value as i32) } else { Argument::Float(value as f32) }))
        };
        interface.parameters.iter().map(argument).collect()
    }

    /// What was given for one of a user kernel's parameters, or else its default.
    pub fn setting(&self, parameter: &KernelParameter) -> Option<f64> {
        self.settings.get(&parameter.name).copied().or(parameter.slider.as_ref().map(|slider| slider.default))
    }
}
