//! The plan that launches one pass of a user's kernel: its buffers, its arguments and its work-groups.

use super::caller::{Caller, Geometry};
use super::guarded::Guarded;
use crate::error::describe_bytes;
use crate::opencl::{Argument, Buffer, Channel, Failure, Image, Launch, Plan, Reason, Rows};
use crate::picture::{Plane, SampleType, Size};
use crate::user_kernel::{Measure, Pass, Passed, Role, Side};

/// The longest side of the work-group for a kernel that takes local memory and states no group.
const MODEST_GROUP_SIDE: usize = 8;

pub fn new(
    caller: &Caller,
    pass: &Pass,
    source: &Plane,
    destination: &Guarded,
    geometry: Geometry,
) -> Result<Plan, Failure> {
    let size_of = |side: &Option<Side>| match side.unwrap_or(geometry.grid_over) {
        Side::Source => source.size(),
        Side::Destination => destination.size,
    };
    let items = pass.grid.items(size_of(&None));
    let group = group(caller, pass, geometry, items)?;
    let own_value = |name: &str| caller.call.arguments.get(name).copied();

    let mut plan = Plan {
        staging_bytes: caller.staging_bytes(),
        memory_limit: caller.memory_limit,
        is_untrusted: true,
        ..Plan::default()
    };
    let mut local_bytes = caller.facts.of(&pass.name).map_or(0, |limits| limits.local_bytes);
    let mut arguments = Vec::new();
    for (name, role) in &pass.parameters {
        arguments.push(match role {
            Role::Pixels(Side::Source) => Argument::Buffer(add_source(&mut plan, source, pass.source.is_image)),
            Role::Pixels(Side::Destination) => {
                Argument::Buffer(add_destination(&mut plan, destination, pass.destination.is_image))
            }
            Role::Size(measure, side, number, passed) => {
                let value = own_value(name).unwrap_or(measure_of(size_of(side), *measure) as f64);
                if !number.holds(value) {
                    return Err(unable(format!(
                        "cannot give {} the size {value}: {name} needs a wider type",
                        pass.name
                    )));
                }
                match passed {
                    Passed::ByValue => Argument::scalar(&number.bytes_of(value)),
                    Passed::BehindPointer => Argument::Buffer(plan.add_buffer(Buffer::Table(number.bytes_of(value)))),
                }
            }
            Role::SizePair(side) => Argument::Int2([size_of(side).width as i32, size_of(side).height as i32]),
            Role::Sampler { is_linear } => Argument::Sampler { is_linear: *is_linear },
            Role::Local(expression) => {
                let bytes = expression.evaluate(group.expect("local memory comes with a group"), &own_value);
                let bytes =
                    bytes.ok_or_else(|| unable(format!("cannot give {name} its @local, which is not above 0")))?;
                local_bytes = local_bytes.saturating_add(bytes as u64);
                Argument::Local { bytes }
            }
            Role::Table(bytes) => Argument::Buffer(plan.add_buffer(Buffer::Table(bytes.clone()))),
            Role::TableImage(bytes, size, sample_type) => {
                let of = plan.add_buffer(Buffer::Table(bytes.clone()));
                Argument::Buffer(add_image_to_read(&mut plan, of, *size, *sample_type))
            }
            Role::Scratch(number) => {
                Argument::Buffer(plan.add_buffer(Buffer::Scratch { bytes: destination.size.area() * number.bytes() }))
            }
            Role::Own(number) => Argument::scalar(&number.bytes_of(caller.call.arguments[name])),
        });
    }
    let offered = caller.link.device().facts.local_memory;
    if local_bytes > offered {
        let [offered, needed] = [offered, local_bytes].map(describe_bytes);
        return Err(unable(format!("has {offered} of local memory, but {} needs {needed}", pass.name)));
    }
    let [width, height] = group.unwrap_or([1, 1]);
    plan.launches.push(Launch {
        program: caller.key.clone(),
        kernel: pass.name.clone(),
        arguments,
        groups: [items[0].div_ceil(width), items[1].div_ceil(height), 1],
        group_size: group,
    });
    Ok(plan)
}

fn unable(detail: String) -> Failure {
    Failure::new(Reason::Capability, detail)
}

pub fn group_too_large(pass: &Pass, [width, height]: [usize; 2], limit: usize) -> Failure {
    unable(format!("allows {} work-groups of at most {limit}, but it asks for {width} x {height}", pass.name))
}

fn measure_of(size: Size, measure: Measure) -> usize {
    match measure {
        Measure::Width => size.width,
        Measure::Height => size.height,
        Measure::Count => size.area(),
    }
}

/// With none, the driver chooses.
fn group(caller: &Caller, pass: &Pass, geometry: Geometry, items: [usize; 2]) -> Result<Option<[usize; 2]>, Failure> {
    let group = match (caller.facts.of(&pass.name).and_then(|limits| limits.required_group), geometry.group) {
        (Some([width, height, 1]), _) => [width, height],
        (Some([.., depth]), _) => {
            return Err(unable(format!("cannot give {} work-groups {depth} deep, as an image is flat", pass.name)));
        }
        (None, Some(stated)) => stated,
        (None, None) if pass.local_arguments().next().is_none() => return Ok(None),
        // A driver's choice could be too large for the local memory, and the kernel may count on an exact grid.
        (None, None) => items.map(|count| (1..=MODEST_GROUP_SIDE).rfind(|side| count % side == 0).unwrap_or(1)),
    };
    let limit = caller.link.device().facts.largest_group;
    if group[0] * group[1] > limit {
        return Err(group_too_large(pass, group, limit));
    }
    Ok(Some(group))
}

fn add_staged(plan: &mut Plan, plane: &Plane, downloaded: bool) -> usize {
    let pitch = plane.size().width * plane.sample_type().bytes();
    let rows = Rows { offset: 0, pitch, length: pitch, count: plane.size().height };
    plan.add_buffer(Buffer::Staged {
        memory: plane.handle(),
        rows,
        page_offsets: vec![0],
        pitch,
        uploaded: true,
        downloaded,
    })
}

fn add_source(plan: &mut Plan, source: &Plane, is_image: bool) -> usize {
    let of = add_staged(plan, source, false);
    if is_image { add_image_to_read(plan, of, source.size(), source.sample_type()) } else { of }
}

/// It is a copy of the earlier buffer `of`.
fn add_image_to_read(plan: &mut Plan, of: usize, size: Size, sample_type: SampleType) -> usize {
    let Size { width, height } = size;
    plan.add_buffer(Buffer::Image(Image {
        of,
        offset: 0,
        width,
        height,
        channel: channel(sample_type),
        written: false,
    }))
}

fn add_destination(plan: &mut Plan, destination: &Guarded, is_image: bool) -> usize {
    let of = add_staged(plan, &destination.pages, true);
    if !is_image {
        return plan.add_buffer(Buffer::Part { of, bytes: destination.inside.clone() });
    }
    let Size { width, height } = destination.size;
    let channel = channel(destination.sample_type);
    plan.add_buffer(Buffer::Image(Image {
        of,
        offset: destination.inside.start,
        width,
        height,
        channel,
        written: true,
    }))
}

fn channel(sample_type: SampleType) -> Channel {
    match sample_type {
        SampleType::U8 => Channel::U8,
        SampleType::U16 => Channel::U16,
        SampleType::I16 => Channel::I16,
        SampleType::F32 => Channel::F32,
    }
}
