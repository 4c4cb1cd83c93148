//! Refusing a job that cannot fit, because a failed allocation would abort the process.

use crate::Halt;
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

/// Asks for huge pages under memory that is about to be filled: one page fault in place of 512.
pub fn prefer_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = (memory.as_ptr() as usize).next_multiple_of(HUGE_PAGE);
    let end = (memory.as_ptr() as usize + size_of_val(memory)) / HUGE_PAGE * HUGE_PAGE;
    if start < end {
        // SAFETY: the range lies inside `memory`, and this advice leaves its contents alone.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(start as *mut libc::c_void, end - start, libc::MADV_HUGEPAGE);
        }
    }
}

/// Catches `ulimit -v` and strict overcommit; the block is never touched.
fn can_map(bytes: f64) -> bool {
    let mut probe = Vec::<u8>::new();
    let reserved = probe.try_reserve_exact(bytes as usize).is_ok();
    std::hint::black_box(&probe);
    reserved
}

/// The machine's memory, or the container's or cluster job's share of it.
fn installed() -> f64 {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(memory);
    match system.cgroup_limits().map_or(system.total_memory(), |c| c.total_memory) {
        0 => f64::INFINITY,
        bytes => bytes as f64,
    }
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
}
