//! SIMD arithmetic, with the instruction set chosen at run time.
//!
//! Write a kernel as a plain loop over zipped slices inside [`vectorized!`](crate::vectorized):
//! it is compiled for AVX-512, AVX2 and the baseline (NEON on Arm), and so is every
//! `#[inline(always)]` function that it calls, such as [`exp`] and [`ln`]. The compiler does not
//! vectorise a floating-point sum by itself: use [`sum_by`], or fill a small buffer and [`sum`] it
//! (arrays of scalar accumulators compile badly). For register-tiled kernels and several sums in one
//! pass, implement `pulp::WithSimd` and pass it to `arch().dispatch`.

mod elementary;
mod slices;

pub use elementary::{exp, ln, ln_1p, ln_of_normal};
pub use pulp;
pub use slices::*;

use std::sync::LazyLock;

/// The best instruction set of this processor, up to `TRAITWISE_SIMD`: `avx2`, or `off` for the baseline.
#[inline]
pub fn arch() -> pulp::Arch {
    static ARCH: LazyLock<pulp::Arch> = LazyLock::new(|| match std::env::var("TRAITWISE_SIMD") {
        Ok(setting) if setting == "off" => pulp::Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok(setting) if setting == "avx2" => pulp::x86::V3::try_new().map_or(pulp::Arch::Scalar, pulp::Arch::V3),
        _ => pulp::Arch::new(),
    });
    *ARCH
}

/// Runs `kernel` with the processor's vector instructions enabled. Call it by `vectorized!`.
#[inline(always)]
pub fn dispatch<T>(kernel: impl FnOnce() -> T) -> T {
    arch().dispatch(kernel)
}

/// Asks for the start of `values` to be brought into cache.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    /// More lines than a processor keeps track of at once would only wait.
    const MOST_BYTES: usize = 2048;
    prefetch_bytes(values.as_ptr().addr(), size_of_val(values).min(MOST_BYTES));
}

/// Asks for the lines that hold some bytes, which need not exist.
#[inline(always)]
pub fn prefetch_bytes(address: usize, bytes: usize) {
    (address & !63..address + bytes).step_by(64).for_each(prefetch_address);
}

/// Asks for one line of memory, which need not exist. Only x86 has a stable way to ask.
#[inline(always)]
pub fn prefetch_address(address: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: SSE is part of x86-64, and a prefetch changes nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address)) };
    }
    let _ = address;
}

/// Evaluates its body with the processor's vector instructions enabled.
#[macro_export]
macro_rules! vectorized {
    ($($body:tt)*) => {
        $crate::simd::dispatch(
            #[inline(always)]
            || { $($body)* },
        )
    };
}
