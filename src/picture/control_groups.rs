//! The limits on memory that Linux sets for a container, a service or a cluster's job.

use std::fs;
use std::path::Path;

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MemoryRoom {
    pub total: u64,
    pub available: u64,
}

/// Where one version of control groups keeps its figures.
struct Version {
    folder: &'static str,
    limit_file: &'static str,
    /// The lines of `memory.stat` for what cannot be dropped. The rest is cached files, which give way.
    held: [&'static str; 2],
}

const VERSION_1: Version =
    Version { folder: "sys/fs/cgroup/memory", limit_file: "memory.limit_in_bytes", held: ["total_rss", "total_shmem"] };
const VERSION_2: Version = Version { folder: "sys/fs/cgroup", limit_file: "memory.max", held: ["anon", "shmem"] };

impl MemoryRoom {
    pub const UNLIMITED: Self = Self { total: u64::MAX, available: u64::MAX };

    /// The least that this process's group and all the groups above it leave. `root` holds `proc` and `sys`.
    pub fn of_control_groups(root: &Path) -> Self {
        let mut room = Self::UNLIMITED;
        for line in fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default().lines() {
            let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
            let version = match controllers {
                "" => &VERSION_2,
                _ if controllers.split(',').any(|controller| controller == "memory") => &VERSION_1,
                _ => continue,
            };
            for group in Path::new(group.trim_start_matches('/')).ancestors() {
                let own = version.room_in(&root.join(version.folder).join(group));
                room = room.within(own.unwrap_or(Self::UNLIMITED));
            }
        }
        room
    }

    pub(super) fn within(self, other: Self) -> Self {
        Self { total: self.total.min(other.total), available: self.available.min(other.available) }
    }
}

impl Version {
    fn room_in(&self, folder: &Path) -> Option<MemoryRoom> {
        let total: u64 = fs::read_to_string(folder.join(self.limit_file)).ok()?.trim().parse().ok()?;
        let mut available = total;
        for line in fs::read_to_string(folder.join("memory.stat")).unwrap_or_default().lines() {
            if let Some((name, bytes)) = line.split_once(' ')
                && self.held.contains(&name)
            {
                available = available.saturating_sub(bytes.parse().unwrap_or(0));
            }
        }
        Some(MemoryRoom { total, available })
    }
}
