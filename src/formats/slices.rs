//! Puts slices in order by where they were taken, and finds their spacing.

use super::FileNotice;

/// Positions are written with few digits. Slices nearer than this, in millimetres, are in one place.
const SAME_PLACE: f64 = 1e-3;
/// How far a distance may differ from the usual one, as a share of it.
const TOLERANCE: f64 = 0.02;
const LEAST_TILT_DEGREES: f64 = 1.0;

/// Where a DICOM file or frame belongs in its series.
#[derive(Clone, Debug, Default)]
pub struct SlicePlace {
    /// It never leaves the input.
    pub series: String,
    /// The unit vector across the slice.
    pub normal: [f64; 3],
    /// Along the normal, in millimetres.
    pub position: Option<f64>,
    /// Of its first pixel, along its rows and its columns.
    pub corner_in_plane: [f64; 2],
    pub instance: Option<f64>,
}

pub struct SliceOrder {
    /// The indices of the places: slice after slice, and then frame after frame.
    pub indices: Vec<usize>,
    /// None where the places do not form a volume.
    pub slice_count: Option<usize>,
    /// In millimetres, if it is even.
    pub spacing: Option<f64>,
}

impl SliceOrder {
    pub fn of(places: &[SlicePlace], notices: &mut Vec<FileNotice>) -> Self {
        let mut indices: Vec<usize> = (0..places.len()).collect();
        if places.iter().all(|place| place.instance.is_some()) {
            let instance = |index: usize| places[index].instance.unwrap_or_default();
            indices.sort_by(|&first, &second| instance(first).total_cmp(&instance(second)));
        }
        let by_instance = Self { indices, slice_count: None, spacing: None };
        let Some(positions) = places.iter().map(|place| place.position).collect::<Option<Vec<f64>>>() else {
            return by_instance;
        };
        let outcome = "they are in order of instance, with no slice spacing";
        if !places.iter().all(|place| dot(place.normal, places[0].normal) > 0.999) {
            notices.push(FileNotice::NotUnderstood { what: "slices that are not parallel".into(), outcome });
            return by_instance;
        }

        // Each group holds the ranks, by instance, of the slices in one place.
        let position_of = |rank: usize| positions[by_instance.indices[rank]];
        let mut ranks: Vec<usize> = (0..places.len()).collect();
        ranks.sort_by(|&first, &second| position_of(first).total_cmp(&position_of(second)));
        let is_same_place = |&first: &usize, &second: &usize| position_of(second) - position_of(first) < SAME_PLACE;
        let mut groups: Vec<Vec<usize>> = ranks.chunk_by(is_same_place).map(Vec::from).collect();
        let times = groups[0].len();
        if groups.len() == 1 {
            return by_instance;
        }
        if groups.iter().any(|group| group.len() != times) {
            notices
                .push(FileNotice::NotUnderstood { what: "slices of which only some share a position".into(), outcome });
            return by_instance;
        }
        let corner = |group: &[usize]| places[by_instance.indices[group[0]]].corner_in_plane;
        let [first, last] = [0, groups.len() - 1].map(|index| corner(&groups[index]));
        let depth = position_of(groups[groups.len() - 1][0]) - position_of(groups[0][0]);
        let tilt = (last[0] - first[0]).hypot(last[1] - first[1]).atan2(depth).to_degrees();
        if tilt > LEAST_TILT_DEGREES {
            notices.push(FileNotice::TiltedSlices { degrees: tilt });
        }
        if times > 1 {
            notices.push(FileNotice::RepeatedSlices { times });
        }
        for group in &mut groups {
            group.sort();
        }
        let mut indices = Vec::new();
        for frame in 0..times {
            indices.extend(groups.iter().map(|group| by_instance.indices[group[frame]]));
        }
        let distances = groups.windows(2).map(|pair| position_of(pair[1][0]) - position_of(pair[0][0])).collect();
        Self { indices, slice_count: Some(groups.len()), spacing: even_spacing(distances, notices) }
    }
}

pub fn dot(first: [f64; 3], second: [f64; 3]) -> f64 {
    first[0] * second[0] + first[1] * second[1] + first[2] * second[2]
}

fn even_spacing(distances: Vec<f64>, notices: &mut Vec<FileNotice>) -> Option<f64> {
    let least = distances.iter().copied().fold(f64::INFINITY, f64::min);
    let most = distances.iter().copied().fold(0.0, f64::max);
    let total: f64 = distances.iter().sum();
    // Positions that are rounded to a hundredth of a millimetre differ by that much.
    let tolerance = (TOLERANCE * least).max(0.011_f64.min(least / 10.0));
    if most - least <= tolerance {
        return Some(total / distances.len() as f64);
    }
    let is_multiple = |distance: &f64| (distance - (distance / least).round() * least).abs() <= tolerance;
    if distances.iter().all(is_multiple) {
        let absent = ((total / least).round() as usize).saturating_sub(distances.len());
        notices.push(FileNotice::GapInSlices { absent, spacing: least });
    } else {
        notices.push(FileNotice::UnevenSlices { least, most });
    }
    None
}
