//! The fields that say how large a map's voxels are, and where it lies.

use super::{MRC, STACK_OF_IMAGES, STACK_OF_VOLUMES, VOLUME, at};
use crate::formats::FileNotice;
use crate::formats::fields::{Fields, if_positive};
use crate::formats::slices::dot;
use crate::picture::{Axis, Calibration, Cell, Info, Pose, Space};

const UNIT: &str = "Å";
const RIGHT_ANGLES: [f32; 3] = [90.0; 3];
/// The header's floats have seven digits.
const TOLERANCE: f64 = 1e-3;

pub fn read(header: &Fields, info: &mut Info) {
    let stated_order = header.array::<i32, 3>(at::AXIS_ORDER);
    let is_permutation = (1..=3).all(|axis| stated_order.contains(&axis));
    let order = if is_permutation { stated_order.map(|axis| axis as usize - 1) } else { [0, 1, 2] };
    let lengths = header.array::<f32, 3>(at::CELL_LENGTHS);
    let sampling = header.array::<i32, 3>(at::SAMPLING);
    let [x, y, z] = order.map(|axis| if_positive(f64::from(lengths[axis]) / f64::from(sampling[axis])));
    let (Some(x), Some(y)) = (x, y) else { return };
    let depth = z.filter(|_| info.metadata.z_is_depth);
    info.metadata.calibration = Calibration::new(x, y, UNIT).map(|size| Calibration { z: depth, ..size });

    let stated_degrees = header.array::<f32, 3>(at::CELL_ANGLES);
    let degrees = if edges_of(stated_degrees)[2][2] > TOLERANCE { stated_degrees } else { RIGHT_ANGLES };
    let directions = order.map(|axis| edges_of(degrees)[axis]);
    let spacing = [x, y, z.unwrap_or(x)];
    let mut origin = header.array::<f32, 3>(at::ORIGIN).map(f64::from);
    // Before the format had its mark, other things were kept there.
    if !(MRC.recognises)(&header.bytes) || !origin.iter().all(|coordinate| coordinate.is_finite()) {
        origin = [0.0; 3];
    }
    let starts = header.array::<i32, 3>(at::STARTS);
    // Where a file has both, programs go by the origin.
    let counts_voxels = origin == [0.0; 3] && starts != [0; 3];
    if counts_voxels {
        let offset =
            |part: usize| (0..3).map(|axis| f64::from(starts[axis]) * spacing[axis] * directions[axis][part]).sum();
        origin = [0, 1, 2].map(offset);
    }
    let space_group = header.get::<i32>(at::SPACE_GROUP) % STACK_OF_VOLUMES;
    let space = Space::Cell(Cell { lengths, degrees, space_group, counts_voxels });
    info.metadata.poses.push(Pose { space, directions, spacing, origin, unit: UNIT.into() });
}

pub fn write(info: &Info, header: &mut Fields, notices: &mut Vec<FileNotice>) {
    let metadata = &info.metadata;
    let calibration = metadata.calibration.as_ref().and_then(|size| size.in_unit(UNIT));
    if let (Some(lost), None) = (&metadata.calibration, &calibration) {
        notices.push(FileNotice::calibration_lost(MRC.name, lost));
    }
    let pose = metadata.poses.first().zip(calibration.as_ref()).map(|(pose, size)| pose.with_calibration(size));
    let spacing = match (&pose, &calibration) {
        (Some(pose), _) => pose.spacing,
        (None, Some(size)) => [size.x, size.y, size.z.unwrap_or(size.x)],
        (None, None) => [0.0; 3],
    };
    let placed = pose.as_ref().and_then(|pose| Some((pose, order_in_cell(pose)?)));
    if placed.is_none() && !metadata.poses.is_empty() {
        let what = "an orientation that is mirrored or oblique, or the origin that goes with it".into();
        notices.push(FileNotice::CannotHold { format: MRC.name, what });
    }
    let order = placed.map_or([0, 1, 2], |(_, order)| order);
    let cell = placed.and_then(|(pose, _)| cell_of(pose));

    let slices = info.extent.along(Axis::Z);
    let is_volume = metadata.z_is_depth && slices > 1;
    let counts = [info.extent.along(Axis::X), info.extent.along(Axis::Y), if is_volume { slices } else { 1 }];
    let mut sampling = [0.0; 3];
    let mut edge_spacing = [0.0; 3];
    for (axis, &edge) in order.iter().enumerate() {
        sampling[edge] = counts[axis] as f64;
        edge_spacing[edge] = spacing[axis];
    }
    let mut space_group = if is_volume { VOLUME } else { STACK_OF_IMAGES };
    if is_volume && info.extent.page_count() > slices {
        space_group += STACK_OF_VOLUMES;
    } else if let Some(cell) = cell.filter(|_| is_volume) {
        // A crystal's symmetry holds only with its own cell, which the voxels must still divide.
        let in_cell = [0, 1, 2].map(|edge| f64::from(cell.lengths[edge]) / edge_spacing[edge]);
        if cell.space_group > VOLUME && in_cell.iter().all(|&count| is_whole(count)) {
            sampling = in_cell.map(f64::round);
            space_group = cell.space_group;
        } else if cell.space_group > VOLUME {
            notices.push(FileNotice::NotCarried("the space group, whose cell the new voxels do not divide".into()));
        }
    }
    header.put(at::SAMPLING, &sampling.map(|count| count as i32));
    header.put(at::CELL_LENGTHS, &[0, 1, 2].map(|edge| (sampling[edge] * edge_spacing[edge]) as f32));
    header.put(at::CELL_ANGLES, &cell.map_or(RIGHT_ANGLES, |cell| cell.degrees));
    header.put(at::AXIS_ORDER, &order.map(|edge| edge as i32 + 1));
    header.put(at::SPACE_GROUP, &[space_group]);
    if let Some((pose, _)) = placed {
        match cell.filter(|cell| cell.counts_voxels).and_then(|cell| starts_of(pose, cell, order)) {
            Some(starts) => header.put(at::STARTS, &starts),
            None => header.put(at::ORIGIN, &pose.origin.map(|coordinate| coordinate as f32)),
        }
    }
}

/// The directions of a cell's edges: the first along X, and the second in the plane of X and Y.
fn edges_of(degrees: [f32; 3]) -> [[f64; 3]; 3] {
    let [alpha, beta, gamma] = degrees.map(|angle| f64::from(90.0 - angle).to_radians().sin());
    let height = (1.0 - gamma * gamma).sqrt();
    let lean = (alpha - beta * gamma) / height;
    [[1.0, 0.0, 0.0], [gamma, height, 0.0], [beta, lean, (1.0 - beta * beta - lean * lean).sqrt()]]
}

fn cell_of(pose: &Pose) -> Option<Cell> {
    if let Space::Cell(cell) = pose.space { Some(cell) } else { None }
}

/// For X, Y and Z, the edge of the cell that each runs along, if each does.
fn order_in_cell(pose: &Pose) -> Option<[usize; 3]> {
    let edges = edges_of(cell_of(pose).map_or(RIGHT_ANGLES, |cell| cell.degrees));
    let is_along = |edge: [f64; 3], direction: [f64; 3]| {
        let difference = [0, 1, 2].map(|part| edge[part] - direction[part]);
        dot(difference, difference).sqrt() < TOLERANCE
    };
    let [x, y, z] = pose.directions.map(|direction| edges.iter().position(|&edge| is_along(edge, direction)));
    Some([x?, y?, z?])
}

/// The index of the first voxel along X, Y and Z, if it lies on the cell's grid.
fn starts_of(pose: &Pose, cell: Cell, order: [usize; 3]) -> Option<[i32; 3]> {
    let edges = edges_of(cell.degrees);
    let mut along_edges = [0.0; 3];
    for edge in (0..3).rev() {
        let from_later: f64 = (edge + 1..3).map(|later| along_edges[later] * edges[later][edge]).sum();
        along_edges[edge] = (pose.origin[edge] - from_later) / edges[edge][edge];
    }
    let starts = [0, 1, 2].map(|axis| along_edges[order[axis]] / pose.spacing[axis]);
    starts.iter().all(|&start| is_whole(start)).then(|| starts.map(|start| start.round() as i32))
}

fn is_whole(number: f64) -> bool {
    (number - number.round()).abs() < TOLERANCE
}
