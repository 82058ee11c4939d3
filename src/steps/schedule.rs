//! How kernels walk a tile on a device. It comes from the device's queries alone.

use crate::devices::{Device, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ScheduleKind {
    /// Many small work-items, on buffers of the device's own.
    Gpu,
    /// Few work-items with wide vectors, on the pixels where they lie.
    Cpu,
}

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub kind: ScheduleKind,
    /// How many floats one of the CPU's vector registers holds.
    pub(super) register_lanes: usize,
    pub(super) local_bytes: usize,
    pub(super) units: usize,
    /// Whether blocks must be small enough to stay in a GPU's registers. NVIDIA's compiler and caches cope with more.
    pub(super) spills_easily: bool,
    /// Whether networks multiply on NVIDIA's tensor cores. The engine tries a probe before it relies on them.
    pub uses_tensor_cores: bool,
    largest_group: usize,
}

impl Schedule {
    pub fn new(device: &Device, forced: Option<ScheduleKind>) -> Self {
        let facts = &device.facts;
        // A driver without vectors spreads work-items over a CPU's lanes, and is slow to compile wide blocks.
        let has_vectors = device.kind == Kind::Cpu && facts.float_lanes > 1;
        let kind = forced.unwrap_or(if has_vectors { ScheduleKind::Cpu } else { ScheduleKind::Gpu });
        let is_nvidia = facts.vendor.contains("NVIDIA");
        Self {
            kind,
            spills_easily: kind == ScheduleKind::Gpu && !is_nvidia,
            uses_tensor_cores: kind == ScheduleKind::Gpu && is_nvidia && !device.failed_tensor_probe,
            register_lanes: if facts.float_lanes >= 16 { 16 } else { 8 },
            // Some drivers keep a little for themselves.
            local_bytes: (facts.local_memory as usize).saturating_sub(256),
            units: facts.compute_units.max(1) as usize,
            largest_group: facts.largest_group,
        }
    }

    pub(super) fn pick<T>(&self, gpu: T, cpu: T) -> T {
        if self.kind == ScheduleKind::Gpu { gpu } else { cpu }
    }

    /// How many vectors of 16 floats a CPU works on side by side, to keep two registers busy.
    pub(super) fn vectors_abreast(&self) -> usize {
        self.pick(1, self.register_lanes / 8)
    }

    /// The work-group: as much of `on_gpu` as the device allows, or a single work-item on a CPU.
    pub(super) fn group(&self, on_gpu: [usize; 2]) -> [usize; 2] {
        let width = on_gpu[0].min(self.largest_group);
        self.pick([width, on_gpu[1].min(self.largest_group / width)], [1, 1])
    }
}
