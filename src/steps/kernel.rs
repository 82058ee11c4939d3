use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Binding, Declaration, Domain, Input, Parameter, Purpose, Step, Value, Work};
use crate::error::{Error, Result};
use crate::picture::{Plane, Size};
use crate::user_kernel::{Interface, KernelParameter, Role, UserKernel};

pub static KERNEL: Declaration = Declaration {
    name: "kernel",
    title: "Your own kernel",
    purpose: Purpose::Custom,
    help: "Runs your own OpenCL kernel, with any parameters that it has. It has no reference, so it is not checked. \
        The result has the type of its destination.",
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
    /// The values of its own parameters, by name.
    pub arguments: BTreeMap<String, f64>,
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
    let output = interface.annotations.scaled(input.size);
    Plane::check_size(output)?;
    let call = KernelCall { kernel: kernel.clone(), arguments: step.kernel_arguments()?, input: input.size, output };
    Ok(Binding::new(Work::Kernel(call)).giving(interface.result_type()).with_new_range())
}

impl Step {
    pub(super) fn sound_kernel(&self) -> Result<(&Arc<UserKernel>, &Interface)> {
        let Some(kernel) = &self.kernel else {
            return Err(Error::Usage(match self.text("file") {
                "" => "kernel needs a file, as in kernel:file=mine.cl.".into(),
                file => format!("The kernel {file} is a program, and has not been allowed to run."),
            }));
        };
        Ok((kernel, kernel.interface.as_ref().map_err(|mistake| Error::Failed(mistake.with_source()))?))
    }

    pub(super) fn kernel_arguments(&self) -> Result<BTreeMap<String, f64>> {
        let (kernel, interface) = self.sound_kernel()?;
        let names: Vec<&str> = interface.parameters.iter().map(|parameter| &*parameter.name).collect();
        for (key, value) in &self.settings {
            if !names.contains(&key.as_str()) && !interface.takes(key, *value) {
                let mut roles = interface.passes.iter().flat_map(|pass| &pass.parameters);
                if roles.any(|(name, role)| name == key && matches!(role, Role::Size(..))) {
                    let advice = format!("To set it yourself, add `// @param {key} DEFAULT LEAST MOST`");
                    return Err(Error::Usage(format!(
                        "{}'s {key} is given the image's size. {advice}.",
                        kernel.name()
                    )));
                }
                let names = if names.is_empty() { "none".into() } else { names.join(", ") };
                return Err(Error::Usage(format!("{} has no parameter {key:?}; it takes {names}.", kernel.name())));
            }
        }
        let mut arguments = self.settings.clone();
        for parameter @ KernelParameter { name, number, .. } in &interface.parameters {
            let Some(value) = self.setting(parameter) else {
                let mut message = format!(
                    "{name} has no value. Add `// @param {name} DEFAULT LEAST MOST`, or give the step {name}=VALUE"
                );
                if number.is_whole() {
                    message += &format!(". If it is a size, say which, as in `// @bind {name} dst_width`");
                }
                return Err(Error::Failed(format!("{}.", kernel.at_signature(&interface.passes[0], message))));
            };
            if !parameter.takes(value) {
                let accepts = Domain::describe_numbers(&parameter.range(), number.is_whole());
                return Err(Error::Usage(format!("{}'s {name} must be {accepts}, not {value}.", kernel.name())));
            }
            arguments.insert(name.clone(), value);
        }
        Ok(arguments)
    }

    /// What was given for one of a user kernel's parameters, or else its default.
    pub fn setting(&self, parameter: &KernelParameter) -> Option<f64> {
        self.settings.get(&parameter.name).copied().or(parameter.slider.as_ref().map(|slider| slider.default))
    }
}
