//! One open device, with the programs and buffers that it keeps between plans.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ptr;
use std::time::{Duration, Instant};

use memmap2::MmapMut;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, ClError,
};
use opencl3::event::Event;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{CL_MAP_READ, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR, ClMem, Sampler};
use opencl3::program::Program as BuiltProgram;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use super::buffer_pool::{BufferPool, SizedBuffer};
use super::clock::{Clock, Reading};
use super::readbacks::Readbacks;
use super::staging::{Layout, Staging};
use super::{Argument, Buffer, Failure, KernelLimits, Launch, Outcome, Plan, Program, Reason, Reply, images};
use crate::picture::MemoryHandle;

pub type DeviceBuffer = opencl3::memory::Buffer<u8>;

/// Mapping a block again would fault in every page again.
const KEPT_MAPPINGS: usize = 32;

/// Turns an OpenCL error into the rest of a sentence about the device.
pub trait While<T> {
    fn while_(self, doing: &str) -> Result<T, Failure>;
}

impl<T> While<T> for Result<T, ClError> {
    fn while_(self, doing: &str) -> Result<T, Failure> {
        self.map_err(|error| match error.0 {
            CL_MEM_OBJECT_ALLOCATION_FAILURE => {
                Failure::new(Reason::Memory, format!("ran out of memory while {doing}"))
            }
            _ => Failure::new(Reason::Error, format!("failed while {doing} ({error})")),
        })
    }
}

/// # Safety
/// `host` is null, or points to `bytes` bytes that outlive the buffer.
pub unsafe fn allocate(context: &Context, flags: u64, bytes: usize, host: *mut u8) -> Result<DeviceBuffer, Failure> {
    // SAFETY: the caller's promise.
    let buffer = unsafe { DeviceBuffer::create(context, flags, bytes, host.cast()) };
    let buffer = buffer.map_err(|error| match error.0 {
        CL_OUT_OF_RESOURCES | CL_OUT_OF_HOST_MEMORY | CL_INVALID_BUFFER_SIZE => CL_MEM_OBJECT_ALLOCATION_FAILURE.into(),
        _ => error,
    });
    buffer.while_("allocating a buffer")
}

pub struct Runner {
    device: Device,
    context: Context,
    /// Plans that overlap take them in turn.
    queues: [CommandQueue; 2],
    next_queue: usize,
    programs: HashMap<String, (BuiltProgram, HashMap<String, Kernel>)>,
    pool: BufferPool,
    staging: Option<Staging>,
    mappings: Vec<(MemoryHandle, MmapMut)>,
    /// By whether they are linear.
    samplers: HashMap<bool, Sampler>,
    clock: Clock,
}

/// A plan whose kernels have been queued. Its commands use what it holds, so it must be given to `Runner::finish`.
pub struct Started {
    pub plan: Plan,
    queue: usize,
    buffers: Vec<SizedBuffer>,
    readbacks: Readbacks,
    events: Vec<Event>,
    upload: Duration,
    first_launch: Reading,
}

impl Runner {
    pub fn open(device: Device) -> Result<Self, Failure> {
        let context = Context::from_device(&device).while_("creating a context")?;
        let queue = || CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE).while_("creating a queue");
        Ok(Self {
            device,
            queues: [queue()?, queue()?],
            context,
            next_queue: 0,
            programs: HashMap::new(),
            pool: BufferPool::default(),
            staging: None,
            mappings: Vec::new(),
            samplers: HashMap::new(),
            clock: Clock::default(),
        })
    }

    pub fn build(&mut self, key: String, program: &Program, binary: Option<&[u8]>) -> Result<Reply, Failure> {
        let devices = [self.device.id()];
        let mut built = match binary {
            // SAFETY: the device is this context's, and the parent sends only what this driver gave for it.
            Some(binary) => unsafe { BuiltProgram::create_from_binary(&self.context, &devices, &[binary]) },
            None if !program.module.is_empty() => BuiltProgram::create_from_il(&self.context, &program.module),
            None => BuiltProgram::create_from_source(&self.context, &program.source),
        }
        .while_("loading a program")?;
        let status = built.build(&devices, &program.options);
        let mut log = built.get_build_log(self.device.id()).unwrap_or_default().trim().to_owned();
        match &status {
            Ok(()) => drop(self.programs.insert(key, (built, HashMap::new()))),
            Err(error) if log.is_empty() => log = format!("The driver reported {error} and gave no log."),
            Err(_) => {}
        }
        Ok(Reply::Built { log, succeeded: status.is_ok() })
    }

    pub fn binary(&self, key: &str) -> Result<Vec<u8>, Failure> {
        Ok(self.programs[key].0.get_binaries().while_("exporting a program")?.pop().unwrap_or_default())
    }

    pub fn limits(&self, key: &str) -> Result<Vec<KernelLimits>, Failure> {
        let (program, _) = &self.programs[key];
        // PoCL gives stray bytes as the names in a program that has no kernel.
        if program.get_num_kernels().is_ok_and(|count| count == 0) {
            return Ok(Vec::new());
        }
        let names = program.get_kernel_names().unwrap_or_default();
        let mut limits = Vec::new();
        for name in names.split(';').map(str::trim).filter(|name| !name.is_empty()) {
            let kernel = Kernel::create(program, name).while_(&format!("looking for the kernel {name}"))?;
            limits.push(KernelLimits::query(name, &kernel, self.device));
        }
        Ok(limits)
    }

    /// Uploads the plan's pixels and queues its kernels, without waiting for them.
    pub fn start(&mut self, plan: Plan, progress: &mut dyn FnMut(f32)) -> Result<Started, Failure> {
        self.next_queue = if plan.overlaps { 1 - self.next_queue } else { 0 };
        let mut started = Started {
            readbacks: Readbacks::new(&self.context, &plan)?,
            plan,
            queue: self.next_queue,
            buffers: Vec::new(),
            events: Vec::new(),
            upload: Duration::ZERO,
            first_launch: Reading { before: Instant::now(), after: Instant::now() },
        };
        if let Err(failure) = self.queue_work(&mut started, progress) {
            // No command may outlive the memory that it reads or writes.
            self.queues[started.queue].finish().ok();
            return Err(failure);
        }
        Ok(started)
    }

    /// Waits for the kernels, and downloads what they gave.
    pub fn finish(&mut self, mut started: Started, progress: &mut dyn FnMut(f32)) -> Result<Outcome, Failure> {
        let outcome = self.collect_work(&mut started, progress);
        // Also after a failure: no command may outlive the memory that it reads or writes.
        let finished = self.queues[started.queue].finish().while_("finishing its work");
        let outcome = outcome?;
        finished?;
        for (wanted, buffer) in started.plan.buffers.iter().zip(started.buffers) {
            if wanted.is_reusable() {
                self.pool.give_back(buffer);
            }
        }
        Ok(Outcome { readbacks: started.readbacks.into_answers(), ..outcome })
    }

    fn queue_work(&mut self, started: &mut Started, progress: &mut dyn FnMut(f32)) -> Result<(), Failure> {
        let Started { plan, queue, buffers, readbacks, events, upload, first_launch } = started;
        let start = Instant::now();
        let spare_bytes = self.fit_staging(plan);
        for (buffer, idle) in plan.buffers.iter().zip(self.pool.take_for(plan, spare_bytes)) {
            let mut on_device = match idle {
                Some(idle) => idle,
                None => self.obtain(buffer, buffers)?,
            };
            let uploaded = self.upload(*queue, plan, buffer, &mut on_device.buffer);
            buffers.push(on_device);
            uploaded?;
            if let (Buffer::Image(image), Some(created)) = (buffer, buffers.last()) {
                images::fill(&self.queues[*queue], image, &buffers[image.of].buffer, &created.buffer)
                    .while_("filling an image")?;
            }
            progress(0.0);
        }
        self.queues[*queue].finish().while_("receiving pixels")?;
        if plan.is_untrusted {
            self.mappings.clear();
        }
        *upload = start.elapsed();

        first_launch.before = Instant::now();
        for (index, launch) in plan.launches.iter().enumerate() {
            readbacks.set_aside(&self.queues[*queue], index, buffers).while_("keeping pixels to check")?;
            events.push(self.launch(*queue, launch, buffers, plan.is_untrusted)?);
            if index == 0 {
                first_launch.after = Instant::now();
            }
            progress(0.0);
        }
        self.queues[*queue].flush().while_("launching a kernel")
    }

    fn collect_work(&mut self, started: &mut Started, progress: &mut dyn FnMut(f32)) -> Result<Outcome, Failure> {
        let Started { plan, queue, buffers, readbacks, events, upload, first_launch } = started;
        for (index, event) in events.iter().enumerate() {
            event.wait().while_("running a kernel")?;
            progress((index + 1) as f32 / events.len() as f32);
        }
        let (kernel, launches) = self.clock.times(events, *first_launch, plan.overlaps);

        let start = Instant::now();
        readbacks.read(&self.queues[*queue], buffers).while_("returning pixels to check")?;
        for (buffer, on_device) in plan.buffers.iter().zip(buffers.iter()) {
            if let Buffer::Image(image) = buffer
                && image.written
            {
                images::copy_back(&self.queues[*queue], image, &on_device.buffer, &buffers[image.of].buffer)
                    .while_("returning an image")?;
            }
        }
        for (buffer, on_device) in plan.buffers.iter().zip(buffers) {
            self.download(*queue, plan, buffer, &on_device.buffer)?;
        }
        Ok(Outcome { readbacks: Vec::new(), upload: *upload, kernel, launches, download: start.elapsed() })
    }

    /// Lets go of a staging buffer that does not suit the plan. Returns how much memory the plan then leaves.
    fn fit_staging(&mut self, plan: &Plan) -> usize {
        let spare_bytes = plan.memory_limit.saturating_sub(plan.bytes());
        let suitable = plan.staging_bytes..=plan.staging_bytes.saturating_add(spare_bytes);
        self.staging.take_if(|staging| !suitable.contains(&staging.bytes()));
        spare_bytes - self.staging.as_ref().map_or(0, |staging| staging.bytes() - plan.staging_bytes)
    }

    fn obtain(&mut self, buffer: &Buffer, earlier: &[SizedBuffer]) -> Result<SizedBuffer, Failure> {
        let (flags, host) = match buffer {
            Buffer::InPlace { memory, bytes, written } => (
                CL_MEM_USE_HOST_PTR | if *written { CL_MEM_READ_WRITE } else { CL_MEM_READ_ONLY },
                mapping(&mut self.mappings, memory)?[bytes.clone()].as_mut_ptr(),
            ),
            Buffer::Part { of, bytes } => {
                // SAFETY: the driver checks the range, and keeps the whole alive for as long as its part.
                let part =
                    unsafe { earlier[*of].buffer.create_sub_buffer(CL_MEM_READ_WRITE, bytes.start, bytes.len()) };
                return Ok(SizedBuffer { buffer: part.while_("dividing a buffer")?, bytes: 0 });
            }
            Buffer::Image(image) => {
                let created = images::create(&self.context, image).while_("creating an image")?;
                return Ok(SizedBuffer { buffer: created, bytes: buffer.bytes() });
            }
            _ => (CL_MEM_READ_WRITE, ptr::null_mut()),
        };
        // SAFETY: an in-place buffer ends with its plan, whose mappings are the most recent and so are kept.
        let allocated = unsafe { allocate(&self.context, flags, buffer.bytes(), host) }?;
        Ok(SizedBuffer { buffer: allocated, bytes: buffer.bytes() })
    }

    fn upload(
        &mut self,
        queue: usize,
        plan: &Plan,
        buffer: &Buffer,
        on_device: &mut DeviceBuffer,
    ) -> Result<(), Failure> {
        match buffer {
            Buffer::Table(bytes) => {
                // SAFETY: the plan owns the bytes, and is kept until its queue has finished.
                let written =
                    unsafe { self.queues[queue].enqueue_write_buffer(on_device, CL_NON_BLOCKING, 0, bytes, &[]) };
                written.map(drop).while_("receiving a table")
            }
            Buffer::Staged { memory, rows, page_offsets, pitch, uploaded: true, .. } => {
                let host = mapping(&mut self.mappings, memory)?;
                let staging = Staging::get(&mut self.staging, &self.context, plan.staging_bytes)?;
                staging
                    .upload(host, Layout { rows: *rows, page_offsets, pitch: *pitch }, on_device)
                    .while_("receiving pixels")
            }
            _ => Ok(()),
        }
    }

    fn download(
        &mut self,
        queue: usize,
        plan: &Plan,
        buffer: &Buffer,
        on_device: &DeviceBuffer,
    ) -> Result<(), Failure> {
        match buffer {
            // Mapping is what obliges a driver that worked on a copy to write it back.
            Buffer::InPlace { bytes, written: true, .. } => {
                let (queue, mut mapped) = (&self.queues[queue], ptr::null_mut());
                // SAFETY: the range is the whole buffer, and the pointer is only handed back.
                unsafe {
                    queue
                        .enqueue_map_buffer(on_device, CL_BLOCKING, CL_MAP_READ, 0, bytes.len(), &mut mapped, &[])
                        .and_then(|_| queue.enqueue_unmap_mem_object(on_device.get(), mapped, &[]))
                }
                .map(drop)
            }
            Buffer::Staged { memory, rows, page_offsets, pitch, downloaded: true, .. } => {
                let host = mapping(&mut self.mappings, memory)?;
                let staging = Staging::get(&mut self.staging, &self.context, plan.staging_bytes)?;
                staging.download(on_device, Layout { rows: *rows, page_offsets, pitch: *pitch }, host)
            }
            _ => Ok(()),
        }
        .while_("returning pixels")
    }

    fn launch(
        &mut self,
        queue: usize,
        launch: &Launch,
        buffers: &[SizedBuffer],
        is_untrusted: bool,
    ) -> Result<Event, Failure> {
        let (program, kernels) = self.programs.get_mut(&launch.program).expect("the parent builds before it runs");
        if !kernels.contains_key(&launch.kernel) {
            let kernel = Kernel::create(program, &launch.kernel).while_("creating a kernel")?;
            kernels.insert(launch.kernel.clone(), kernel);
        }
        let kernel = &kernels[&launch.kernel];
        for (index, argument) in (0..).zip(&launch.arguments) {
            if let Argument::Sampler { is_linear } = *argument
                && let Entry::Vacant(entry) = self.samplers.entry(is_linear)
            {
                entry.insert(images::sampler(&self.context, is_linear).while_("creating a sampler")?);
            }
            // SAFETY: each value is plain data or a live buffer, and the driver checks its size.
            unsafe {
                match argument {
                    Argument::Buffer(buffer) => kernel.set_arg(index, &buffers[*buffer].buffer.get()),
                    Argument::Local { bytes } => kernel.set_arg_local_buffer(index, *bytes),
                    Argument::Int(value) => kernel.set_arg(index, value),
                    Argument::Int2(value) => kernel.set_arg(index, value),
                    Argument::Int4(value) => kernel.set_arg(index, value),
                    Argument::Float(value) => kernel.set_arg(index, value),
                    Argument::Float4(value) => kernel.set_arg(index, value),
                    Argument::Scalar { bytes, length } => {
                        let aligned = u64::from_ne_bytes(*bytes);
                        set_kernel_arg(kernel.get(), index, usize::from(*length), (&raw const aligned).cast())
                            .map_err(ClError)
                    }
                    Argument::Sampler { is_linear } => kernel.set_arg(index, &self.samplers[is_linear].get()),
                }
            }
            .while_("setting a kernel's argument")?;
        }
        let [width, height] = launch.group_size.unwrap_or([1, 1]);
        let group = [width, height, 1];
        let global = [0, 1, 2].map(|axis| launch.groups[axis] * group[axis]);
        let local = if launch.group_size.is_some() { group.as_ptr() } else { ptr::null() };
        let dimensions = match global {
            [_, 1, 1] if is_untrusted => 1,
            [_, _, 1] => 2,
            _ => 3,
        };
        let queue = &self.queues[queue];
        // SAFETY: both sizes have three numbers. What the kernel then does can harm only this process and its tile.
        unsafe { queue.enqueue_nd_range_kernel(kernel.get(), dimensions, ptr::null(), global.as_ptr(), local, &[]) }
            .while_("launching a kernel")
    }
}

fn mapping<'a>(kept: &'a mut Vec<(MemoryHandle, MmapMut)>, memory: &MemoryHandle) -> Result<&'a mut [u8], Failure> {
    let unreachable = |error| Failure::new(Reason::Error, format!("could not reach the image's memory ({error})"));
    let entry = match kept.iter().position(|(handle, _)| handle == memory) {
        Some(index) => kept.remove(index),
        None => (memory.clone(), memory.map().map_err(unreachable)?),
    };
    kept.truncate(KEPT_MAPPINGS - 1);
    kept.insert(0, entry);
    Ok(&mut kept[0].1)
}
