//! How a file runs as a step: its passes, and the parameters that the user sets.

use std::ops::RangeInclusive;

use super::annotations::about;
use super::signature::Signature;
use super::{Annotations, Fix, Mistake, Number, Pass, Role, Slider};
use crate::devices::Needs;
use crate::opencl::IMAGES_FEATURE;
use crate::picture::SampleType;

#[derive(Debug, PartialEq)]
pub struct Interface {
    /// There is at least one.
    pub passes: Vec<Pass>,
    pub annotations: Annotations,
    /// Passes share a parameter that has the same name in each.
    pub parameters: Vec<KernelParameter>,
    pub needs: Needs,
}

#[derive(Clone, Debug, PartialEq)]
pub struct KernelParameter {
    pub name: String,
    pub number: Number,
    pub slider: Option<Slider>,
}

impl KernelParameter {
    pub fn range(&self) -> RangeInclusive<f64> {
        self.slider.as_ref().map_or(self.number.range(), |slider| slider.least..=slider.most)
    }

    pub fn takes(&self, value: f64) -> bool {
        self.range().contains(&value) && self.number.holds(value)
    }
}

impl Interface {
    pub(super) fn new(signatures: &[Signature], annotations: Annotations, mut needs: Needs) -> Result<Self, Mistake> {
        let chosen = choose(signatures, &annotations)?;
        let mut passes = Vec::new();
        for signature in chosen {
            passes.push(Pass::bind(signature, &annotations)?);
        }
        let parameters = own_parameters(&passes, &annotations)?;
        for (name, line) in annotations.named_parameters() {
            if !signatures.iter().flat_map(|signature| &signature.declared).any(|declared| declared.name == *name) {
                return Err(Mistake::new(
                    line,
                    format!("The kernel has no parameter {name}. Mend or delete this line"),
                ));
            }
        }
        if let Some(last) = passes.last().filter(|last| last.is_in_place() && annotations.scale != 1.0) {
            return Err(Mistake::new(last.line, "A kernel that works in place cannot have a @scale"));
        }
        if let Some(pass) = passes.iter().find(|pass| pass.is_in_place() || annotations.grid_is_input)
            && annotations.pad > 0
        {
            return Err(Mistake::new(pass.line, "A kernel with a @pad cannot work in place, or have `@grid input`"));
        }
        if passes.iter().any(Pass::takes_images) {
            needs.features.push(IMAGES_FEATURE.into());
        }
        Ok(Self { passes, annotations, parameters, needs })
    }

    pub fn last_pass(&self) -> &Pass {
        self.passes.last().expect("there is at least one")
    }

    pub fn result_type(&self) -> SampleType {
        self.last_pass().destination.sample_type
    }

    /// Whether a step may give this name this value.
    pub fn takes(&self, name: &str, value: f64) -> bool {
        match self.parameters.iter().find(|parameter| parameter.name == name) {
            Some(parameter) => parameter.takes(value),
            None => {
                Number::Int.holds(value)
                    && self.passes.iter().flat_map(|pass| &pass.settable_sizes).any(|size| size == name)
            }
        }
    }
}

fn choose<'a>(signatures: &'a [Signature], annotations: &Annotations) -> Result<Vec<&'a Signature>, Mistake> {
    let names = signatures.iter().map(|signature| &*signature.name).collect::<Vec<_>>().join(", ");
    match (&annotations.passes, signatures) {
        (_, []) => {
            let example = "kernel void NAME(global const float* src, global float* dst, int width, int height)";
            Err(Mistake::new(1, format!("There is no kernel in this file. Add `{example}`")))
        }
        (Some((line, wanted)), _) => {
            let mut chosen = Vec::new();
            for name in wanted {
                let absent = || Mistake::new(*line, format!("There is no kernel called {name}. Name one of {names}"));
                chosen.push(signatures.iter().find(|signature| signature.name == *name).ok_or_else(absent)?);
            }
            Ok(chosen)
        }
        (None, [only]) => Ok(vec![only]),
        (None, [first, ..]) => {
            let sound: Vec<&Signature> = signatures.iter().filter(|one| Pass::bind(one, annotations).is_ok()).collect();
            let example = &sound.first().unwrap_or(&first).name;
            let message = format!(
                "This file has several kernels: {names}. Choose one, as in `// @kernel {example}`, or run several in \
                turn with @passes"
            );
            let fixes = sound.iter().map(|signature| Fix::of(format!("@kernel {}", signature.name))).collect();
            Err(Mistake { fixes, ..Mistake::new(first.line, message) })
        }
    }
}

fn own_parameters(passes: &[Pass], annotations: &Annotations) -> Result<Vec<KernelParameter>, Mistake> {
    let mut parameters: Vec<KernelParameter> = Vec::new();
    for pass in passes {
        for (name, role) in &pass.parameters {
            let Role::Own(number) = *role else { continue };
            if let Some(earlier) = parameters.iter().find(|earlier| earlier.name == *name) {
                if earlier.number != number {
                    let advice = "Give it one type, or two names";
                    return Err(Mistake::new(
                        pass.line,
                        format!("{name} has another type in an earlier pass. {advice}"),
                    ));
                }
                continue;
            }
            let slider = about(&annotations.sliders, name);
            if let Some(slider) = slider
                && ![slider.value.default, slider.value.least, slider.value.most].iter().all(|end| number.holds(*end))
            {
                let advice = "Give whole numbers that its type holds, or make it a float";
                return Err(Mistake::new(slider.line, format!("{name} is an integer. {advice}")));
            }
            parameters.push(KernelParameter {
                name: name.clone(),
                number,
                slider: slider.map(|one| one.value.clone()),
            });
        }
    }
    for slider in &annotations.sliders {
        let name = &slider.name;
        if parameters.iter().all(|parameter| parameter.name != *name) {
            let advice = format!("Add `float {name}` to its signature, or delete this line");
            return Err(Mistake::new(slider.line, format!("The kernel has no parameter {name}. {advice}")));
        }
    }
    Ok(parameters)
}
