use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use super::dark_and_gain::{DarkAndGain, Masters};
use super::{
    Binding, Declaration, Domain, Findings, Input, Operand, Parameter, Parts, Purpose, Step, StepNotice, Survey,
    Surveyor, Value,
};
use crate::error::{Error, Result, file_name};
use crate::formats::{Picture, exposure_of};
use crate::picture::{Axis, Extent, Info, SampleType};

pub static CALIBRATE: Declaration = Declaration {
    name: "calibrate",
    title: "Apply darks and flats",
    purpose: Purpose::Brightness,
    help: "Gives (x - dark) / f, where f is flat - flat-dark over its mean. Each is optional, and a stack or a folder is \
        first combined by clipped-mean. Where f is not above 0, the result is missing. Gives f32.",
    parameters: &[
        frames("dark", "Taken with no light, and with the exposure of the image."),
        frames("flat", "Taken of an even light."),
        frames("flat-dark", "Taken with no light, and with the exposure of the flat. A bias frame serves too."),
    ],
    examples: &["dark=dark.tif", "dark=dark.tif,flat=dark.tif"],
    bind,
};

/// A dark's exposure may differ from the image's by this share.
const MOST_EXPOSURE_MISMATCH: f64 = 0.05;
const WORK_PER_PIXEL: f64 = 50.0;

const fn frames(name: &'static str, help: &'static str) -> Parameter {
    let domain = Domain::Text("the path of an image or a folder");
    Parameter::new(name, help, domain, Value::Text(Cow::Borrowed(""))).naming_file().optional()
}

fn bind(step: &Step, input: &Input) -> Result<Binding> {
    let dark = open(step, "dark", input.info)?;
    let flat = open(step, "flat", input.info)?;
    let flat_dark = open(step, "flat-dark", input.info)?;
    if flat_dark.is_some() && flat.is_none() {
        return Err(Error::Usage("calibrate has a flat-dark but no flat to take it from; give flat too.".into()));
    }
    let notices = dark.iter().filter_map(|dark| exposure_mismatch(dark, input.info)).collect();
    let pictures = [dark, flat, flat_dark];
    let extents = || pictures.iter().flatten().map(|picture| picture.images()[0].extent);
    let Some(channels) = extents().map(|extent| extent.along(Axis::C)).max() else {
        return Ok(Binding::new(Parts::default()).giving(SampleType::F32));
    };
    let pixel_count = extents().map(Extent::pixel_count).sum::<usize>() as f64;
    let extent = DarkAndGain::extent(input.size, channels);
    let parts = Parts::default().then_on(&[Operand::InputWithMissing, Operand::Image(0)], DarkAndGain { channels });
    let binding = Binding::new(parts.clone()).giving_other_quantity();

    let flat_name = file_name(step.text("flat").as_ref());
    let run = move |surveyor: &dyn Surveyor| {
        let [dark, flat, flat_dark] = pictures.each_ref().map(|picture| {
            let share = |picture: &Picture| picture.images()[0].extent.pixel_count() as f64 / pixel_count;
            picture.as_ref().map(|picture| surveyor.combine(picture, share(picture))).transpose()
        });
        let masters = Masters { dark: dark?, flat: flat?, flat_dark: flat_dark? };
        let (image, unlit) = masters.dark_and_gain(extent, &flat_name)?;
        let notice = (unlit > 0).then(|| StepNotice::UnlitFlat { file: flat_name.clone(), count: unlit });
        Ok(Findings { parts: parts.clone(), image: Some(image), notices: notice.into_iter().collect() })
    };
    let survey = Survey { image: Some(extent), work: WORK_PER_PIXEL * pixel_count, run: Arc::new(run) };
    Ok(Binding { survey: Some(survey), notices, makes_missing: true, ..binding })
}

fn open(step: &Step, key: &str, image: &Info) -> Result<Option<Arc<Picture>>> {
    if step.text(key).is_empty() {
        return Ok(None);
    }
    let path = PathBuf::from(step.text(key));
    let name = file_name(&path);
    let picture = Picture::open_stack(&[path])?;
    let refusal = |cause: String| Err(Error::Failed(format!("calibrate cannot use {name} as the {key}: {cause}.")));
    let [Info { extent, .. }] = picture.images() else {
        return refusal(format!("it holds {} images; save the right one by itself", picture.images().len()));
    };
    if extent.page_size() != image.extent.page_size() {
        let sizes = format!("it has {} pixels, and the image has {}", extent.page_size(), image.extent.page_size());
        return refusal(sizes + "; take it with the same binning and region of the sensor");
    }
    let [own, wanted] = [extent, &image.extent].map(|extent| extent.along(Axis::C));
    if own != 1 && own != wanted {
        return refusal(format!("it has {own} channels, and the image has {wanted}"));
    }
    Ok(Some(Arc::new(picture)))
}

fn exposure_mismatch(dark: &Picture, image: &Info) -> Option<StepNotice> {
    let dark = exposure_of(&dark.images()[0].metadata)?;
    let image = exposure_of(&image.metadata)?;
    ((dark - image).abs() > MOST_EXPOSURE_MISMATCH * image).then_some(StepNotice::OtherExposure { dark, image })
}
