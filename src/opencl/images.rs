//! Images and samplers, for users' kernels. An image has one channel, and is copied from and to an ordinary buffer.

use std::ptr;

use opencl3::command_queue::{CommandQueue, enqueue_copy_buffer_to_image, enqueue_copy_image_to_buffer};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::memory::{
    CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, CL_FILTER_NEAREST, CL_FLOAT, CL_MEM_OBJECT_IMAGE2D, CL_MEM_READ_WRITE,
    CL_R, CL_SIGNED_INT16, CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, ClMem, Sampler, cl_image_desc, cl_image_format,
    create_image,
};

use super::runner::DeviceBuffer;
use super::{Channel, Image};

/// The image comes as a `DeviceBuffer`, which only holds a memory object, passes it to kernels and releases it.
pub fn create(context: &Context, image: &Image) -> Result<DeviceBuffer, ClError> {
    let image_channel_data_type = match image.channel {
        Channel::U8 => CL_UNSIGNED_INT8,
        Channel::U16 => CL_UNSIGNED_INT16,
        Channel::I16 => CL_SIGNED_INT16,
        Channel::F32 => CL_FLOAT,
    };
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type };
    let description = cl_image_desc {
        image_type: CL_MEM_OBJECT_IMAGE2D,
        image_width: image.width,
        image_height: image.height,
        image_depth: 1,
        image_array_size: 1,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: ptr::null_mut(),
    };
    // SAFETY: the format and the description outlive the call, and there is no host pointer.
    let created = unsafe { create_image(context.get(), CL_MEM_READ_WRITE, &format, &description, ptr::null_mut()) };
    Ok(DeviceBuffer::new(created?))
}

pub fn fill(queue: &CommandQueue, image: &Image, from: &DeviceBuffer, to: &DeviceBuffer) -> Result<(), ClError> {
    let origin = [0; 3];
    let region = [image.width, image.height, 1];
    // SAFETY: both pointers are to three numbers, and the driver checks them against the memory objects.
    let event = unsafe {
        enqueue_copy_buffer_to_image(
            queue.get(),
            from.get(),
            to.get(),
            image.offset,
            origin.as_ptr(),
            region.as_ptr(),
            0,
            ptr::null(),
        )
    };
    Event::new(event?).wait()
}

pub fn copy_back(queue: &CommandQueue, image: &Image, from: &DeviceBuffer, to: &DeviceBuffer) -> Result<(), ClError> {
    let origin = [0; 3];
    let region = [image.width, image.height, 1];
    // SAFETY: both pointers are to three numbers, and the driver checks them against the memory objects.
    let event = unsafe {
        enqueue_copy_image_to_buffer(
            queue.get(),
            from.get(),
            to.get(),
            origin.as_ptr(),
            region.as_ptr(),
            image.offset,
            0,
            ptr::null(),
        )
    };
    Event::new(event?).wait()
}

/// Its coordinates are in pixels, and past its border the image repeats the edge pixel.
pub fn sampler(context: &Context, is_linear: bool) -> Result<Sampler, ClError> {
    let filter = if is_linear { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST };
    Sampler::create(context, 0, CL_ADDRESS_CLAMP_TO_EDGE, filter)
}
