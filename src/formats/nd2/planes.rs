//! What ND2 says of a frame: its channels, its pixel size and the objective.

use super::variant::Variant;
use crate::formats::fields::if_positive;
use crate::picture::{Calibration, Channel, Metadata, Optics};

/// An axis of the picture that runs along time, as in a line scan.
const TIME_AXIS: usize = 2;

pub fn describe(picture: &Variant) -> Metadata {
    let positive = |path: &str| picture.number(path).and_then(if_positive);
    let is_line_scan = ["ePictureXAxis", "ePictureYAxis"].iter().any(|axis| picture.count(axis) == TIME_AXIS);
    let size = positive("dCalibration").filter(|_| picture.count("bCalibrated") != 0 && !is_line_scan);
    let objective = "sPicturePlanes/sSampleSetting/a0/pObjectiveSetting";
    let mut planes = picture.at("sPicturePlanes/sPlaneNew").members().peekable();
    let older_planes = picture.at("sPicturePlanes/sPlane").members();
    Metadata {
        calibration: size.and_then(|size| Calibration::new(size, size * positive("dAspect").unwrap_or(1.0), "µm")),
        optics: Optics {
            aperture: positive("dObjectiveNA").or(positive(&format!("{objective}/dObjectiveNA"))),
            index: positive("dRefractIndex1").or(positive(&format!("{objective}/dRefractIndex"))),
        },
        channels: if planes.peek().is_some() {
            planes.map(channel).collect()
        } else {
            older_planes.map(channel).collect()
        },
        ..Metadata::default()
    }
}

fn channel(plane: &Variant) -> Channel {
    let [red, green, blue, _] = (plane.count("uiColor") as u32).to_le_bytes();
    let first_filter = plane.at("pFilterPath/m_pFilter").members().next();
    Channel {
        name: plane.text("sDescription").into(),
        lut: Channel::lut_unless_grey([red, green, blue]),
        wavelength: peak(plane.at("pFluorescentProbe")).or(first_filter.and_then(peak)),
        ..Channel::default()
    }
}

/// The wavelength at which a dye emits most, or a filter passes most.
fn peak(emitter: &Variant) -> Option<f64> {
    let strength = |point: &Variant| point.number("dTValue").unwrap_or(0.0);
    let points = emitter.at("m_EmissionSpectrum/pPoint").members();
    let strongest = points.reduce(|best, point| if strength(point) > strength(best) { point } else { best })?;
    strongest.number("dWavelength").and_then(if_positive)
}
