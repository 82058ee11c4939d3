//! The nested loops of an acquisition, in whose order an ND2 file's frames follow one another.

use super::variant::Variant;
use crate::formats::FileNotice;
use crate::formats::cause::Caused;
use crate::formats::fields::if_positive;

const TIME: usize = 1;
const POSITIONS: usize = 2;
const SLICES: usize = 4;
const SPECTRUM: usize = 6;
const CUSTOM: usize = 7;
const TIME_IN_PHASES: usize = 8;

pub enum Meaning {
    Frames,
    /// With their spacing in micrometres.
    Slices(Option<f64>),
    /// Each is an image of its own. These are the names of those that have one.
    Series(Vec<String>),
    Unnamed,
}

pub struct Loop {
    pub meaning: Meaning,
    pub count: usize,
}

/// The outermost first. Together they have at most `frame_count` frames.
pub fn read(experiment: &Variant, frame_count: usize, notices: &mut Vec<FileNotice>) -> Caused<Vec<Loop>> {
    let mut loops = Vec::new();
    let mut level = Some(experiment);
    while let Some(experiment) = level.filter(|experiment| experiment.count("eType") != 0) {
        loops.extend(read_one(experiment)?.filter(|found| found.count > 0));
        level = experiment.at("ppNextLevelEx").members().next();
    }
    let count_of = |is_wanted: fn(&Meaning) -> bool| loops.iter().filter(|own| is_wanted(&own.meaning)).count();
    if count_of(|meaning| matches!(meaning, Meaning::Frames)) > 1
        || count_of(|meaning| matches!(meaning, Meaning::Slices(_))) > 1
    {
        return Err("Greyscope does not read ND2 with one loop over time or depth inside another".into());
    }
    let stated = loops.iter().fold(1usize, |product, own| product.saturating_mul(own.count));
    if frame_count == stated {
        return Ok(loops);
    }
    if frame_count < stated {
        let outermost = loops.iter_mut().find(|own| own.count > 1).ok_or("it holds no frame")?;
        let complete = frame_count / (stated / outermost.count);
        if complete > 0 {
            notices.push(FileNotice::FramesAbsent { stated, complete: complete * (stated / outermost.count) });
            outermost.count = complete;
            return Ok(loops);
        }
    }
    let what = format!("its loops, which make {stated} frames where it has {frame_count}");
    notices.push(FileNotice::NotUnderstood { what, outcome: "the frames are read as they are stored" });
    Ok(vec![Loop { meaning: Meaning::Unnamed, count: frame_count }])
}

/// A loop over wavelengths gives none, since a frame holds all its channels.
fn read_one(experiment: &Variant) -> Caused<Option<Loop>> {
    let parameters = experiment.at("uLoopPars");
    let count = parameters.count("uiCount");
    Ok(Some(match experiment.count("eType") {
        TIME => Loop { meaning: Meaning::Frames, count },
        TIME_IN_PHASES => {
            let phases = valid_members(parameters.at("pPeriod"), parameters.at("pPeriodValid"));
            Loop { meaning: Meaning::Frames, count: phases.map(|phase| phase.count("uiCount")).sum() }
        }
        POSITIONS => {
            let points = valid_members(parameters.at("Points"), experiment.at("pItemValid"));
            let names: Vec<String> =
                points.map(|point| [point.text("dPosName"), point.text("pPosName")].concat()).collect();
            Loop { count: if names.is_empty() { count } else { names.len() }, meaning: Meaning::Series(names) }
        }
        SLICES => {
            let number = |name: &str| parameters.number(name).unwrap_or(0.0);
            let from_ends = (number("dZHigh") - number("dZLow")).abs() / (count as f64 - 1.0);
            Loop { meaning: Meaning::Slices(if_positive(number("dZStep").abs()).or(if_positive(from_ends))), count }
        }
        CUSTOM => Loop { meaning: Meaning::Series(Vec::new()), count },
        SPECTRUM => return Ok(None),
        other => return Err(format!("Greyscope does not read ND2 with a loop of type {other}").into()),
    }))
}

fn valid_members<'a>(list: &'a Variant, flags: &'a Variant) -> impl Iterator<Item = &'a Variant> {
    list.members().enumerate().filter(|(index, _)| flags.is_valid(*index)).map(|(_, member)| member)
}
