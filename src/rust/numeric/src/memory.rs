//! Refusing a job that cannot fit, because a failed allocation would abort the process.

use crate::Halt;
use std::alloc::{self, GlobalAlloc, Layout};
use std::path::Path;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// Requests below this are not worth reading the system's limits for.
const CONSULT_SYSTEM_ABOVE: f64 = 256e6;
/// Room for the small allocations that follow a large one.
const HEADROOM: f64 = 16e6;

/// Succeeds if `bytes` more can be allocated. `what` completes "Not enough memory for ...".
/// The size is a float so that a product of dimensions cannot overflow.
pub fn require(bytes: f64, what: &'static str) -> Result<(), Halt> {
    let fits = bytes < 1e6 || ((bytes < CONSULT_SYSTEM_ABOVE || bytes <= installed()) && can_map(bytes + HEADROOM));
    if fits { Ok(()) } else { Err(Halt::OutOfMemory { what, bytes }) }
}

/// `len` zeros, or an error if they cannot fit. Pages are touched only when written.
pub fn zeros<T: bytemuck::Zeroable>(len: usize, what: &'static str) -> Result<Vec<T>, Halt> {
    let bytes = len as f64 * size_of::<T>() as f64;
    if bytes >= CONSULT_SYSTEM_ABOVE {
        require(bytes, what)?;
    }
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| Halt::OutOfMemory { what, bytes })
}

const HUGE_PAGE: usize = 2 << 20;
/// From this size a block holds a whole huge page wherever it starts. NumPy draws the line here too.
#[cfg(target_os = "linux")]
const HUGE_PAGES_FROM: usize = 4 << 20;

/// Asks for huge pages under a large block that is about to be filled: one page fault in place of 512.
#[inline]
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn prefer_huge_pages(block: *mut u8, bytes: usize) -> *mut u8 {
    #[cfg(target_os = "linux")]
    if bytes >= HUGE_PAGES_FROM && !block.is_null() {
        let (start, end) = (block.addr().next_multiple_of(HUGE_PAGE), (block.addr() + bytes) / HUGE_PAGE * HUGE_PAGE);
        // SAFETY: this advice leaves the contents of any memory alone.
        unsafe { libc::madvise(block.with_addr(start).cast(), end - start, libc::MADV_HUGEPAGE) };
    }
    block
}

/// Writes `value` into each huge page of fresh `values`. Threads that first touch the same page at once would each clear
/// one, and all but one in vain.
pub fn touch_pages<T: Copy + Send + Sync>(values: &mut [T], value: T) {
    crate::parallel::map(values.chunks_mut(HUGE_PAGE / size_of::<T>()), |page| page[page.len() - 1] = value);
}

/// The system's allocator, with [`prefer_huge_pages`].
pub struct HugePages;

// SAFETY, of all: the system's allocator does the work.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        prefer_huge_pages(unsafe { alloc::System.alloc(layout) }, layout.size())
    }
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        prefer_huge_pages(unsafe { alloc::System.alloc_zeroed(layout) }, layout.size())
    }
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        unsafe { alloc::System.realloc(block, layout, bytes) }
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { alloc::System.dealloc(block, layout) }
    }
}

/// Catches `ulimit -v` and strict overcommit; the block is never touched.
fn can_map(bytes: f64) -> bool {
    let Ok(layout) = Layout::from_size_align(bytes as usize, 1) else { return false };
    // SAFETY: the size is above 0, and the block is freed as it was allocated. Advice on pages would be wasted here.
    unsafe {
        let probe = std::hint::black_box(alloc::System.alloc(layout));
        if !probe.is_null() {
            alloc::System.dealloc(probe, layout);
        }
        !probe.is_null()
    }
}

/// The machine's memory, or the container's or cluster job's share of it.
fn installed() -> f64 {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(memory);
    let machine = Some(system.total_memory()).filter(|&bytes| bytes > 0);
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let job = cgroup_limit(&groups, Path::new("/sys/fs/cgroup"));
    machine.into_iter().chain(job).min().map_or(f64::INFINITY, |bytes| bytes as f64)
}

/// The least limit on the process's own `groups` and on those above them. sysinfo reads only that
/// of the `root`, where a cluster sets none.
fn cgroup_limit(groups: &str, root: &Path) -> Option<u64> {
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => (root.to_path_buf(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let limit = |group: &Path| std::fs::read_to_string(mount.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit).min()
    });
    limits.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_only_what_cannot_fit() {
        assert!(require(3e8, "a test").is_ok());
        assert!(require(1e18, "a test").unwrap_err().to_string().contains("a test"));
        assert!(zeros::<f64>(1 << 50, "a test").is_err());
        assert_eq!(zeros::<f64>(3, "a test").unwrap(), [0.0; 3]);
    }

    #[test]
    fn a_job_has_the_least_limit_above_it() {
        let root = tempfile::tempdir().unwrap();
        for (folder, file, limit) in [
            ("slurm/job/step", "memory.max", "max\n"),
            ("slurm/job", "memory.max", "4000\n"),
            ("slurm", "memory.max", "9000\n"),
            ("memory/job", "memory.limit_in_bytes", "700\n"),
        ] {
            std::fs::create_dir_all(root.path().join(folder)).unwrap();
            std::fs::write(root.path().join(folder).join(file), limit).unwrap();
        }
        assert_eq!(cgroup_limit("0::/slurm/job/step\n", root.path()), Some(4000));
        assert_eq!(cgroup_limit("5:cpu:/slurm\n4:memory:/job/step\n0::/\n", root.path()), Some(700));
        assert_eq!(cgroup_limit("0::/other\n", root.path()), None);
    }
}
