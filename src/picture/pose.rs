//! Where a volume lies in the space of its scanner, its atlas or its map.

use super::{Axis, Calibration, Placement};

/// In the order in which a pose lists them.
const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

/// Which space a pose is in, as its file names it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    /// NIfTI's rigid form, with its code.
    Quaternion(i32),
    /// NIfTI's general form, with its code.
    Affine(i32),
    Cell(Cell),
}

/// The unit cell of an MRC map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    /// In ångströms.
    pub lengths: [f32; 3],
    pub degrees: [f32; 3],
    pub space_group: i32,
    /// Whether the file placed the map by the index of its first voxel, and not by an origin.
    pub counts_voxels: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pose {
    pub space: Space,
    /// For X, Y and Z, the way that the axis runs. A step of one voxel is this times the spacing.
    pub directions: [[f64; 3]; 3],
    pub spacing: [f64; 3],
    /// The middle of the first voxel.
    pub origin: [f64; 3],
    /// Of the spacing and the origin.
    pub unit: String,
}

impl Pose {
    /// None if an axis of space was exchanged with one that is not.
    pub fn after(&self, placement: Placement) -> Option<Self> {
        let mut moved = self.clone();
        for (index, axis) in AXES.into_iter().enumerate() {
            let source = AXES.iter().position(|&other| other == placement.source_axis(axis))?;
            let covered = placement.from.along(AXES[source]);
            let half_voxel = 0.5 / placement.scale(axis);
            let (sign, first_middle) = match placement.is_mirrored(axis) {
                true => (-1.0, covered.end as f64 - half_voxel),
                false => (1.0, covered.start as f64 + half_voxel),
            };
            moved.directions[index] = self.directions[source].map(|part| sign * part);
            moved.spacing[index] = self.spacing[source] / placement.scale(axis);
            for (coordinate, part) in moved.origin.iter_mut().zip(self.directions[source]) {
                *coordinate += part * self.spacing[source] * (first_middle - 0.5);
            }
        }
        Some(moved)
    }

    /// Every MRC file has a pose, though most lie along the axes and start at zero.
    pub fn says_more_than_spacing(&self) -> bool {
        let is_plain = self.directions == [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        !is_plain || self.origin != [0.0; 3]
    }

    /// In the calibration's unit, and with its spacing, since a step may have stated another.
    pub fn with_calibration(&self, calibration: &Calibration) -> Self {
        let own_unit = Calibration::new(1.0, 1.0, &self.unit).and_then(|one| one.in_unit(&calibration.unit));
        let factor = own_unit.map_or(1.0, |one| one.x);
        Self {
            spacing: [calibration.x, calibration.y, calibration.z.unwrap_or(self.spacing[2] * factor)],
            origin: self.origin.map(|coordinate| coordinate * factor),
            unit: calibration.unit.clone(),
            ..self.clone()
        }
    }
}
