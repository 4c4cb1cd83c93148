//! The instruction sets that the kernels for calls are written for.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    /// Whatever `vectorized!` makes of plain loops.
    Portable,
    /// With its population count and its compression of bytes, which came together.
    Avx512,
}

impl Level {
    /// The best that the processor has.
    pub fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if matches!(numeric::simd::arch(), numeric::simd::pulp::Arch::V4(_))
            && is_x86_feature_detected!("avx512vpopcntdq")
            && is_x86_feature_detected!("avx512vbmi2")
        {
            return Self::Avx512;
        }
        Self::Portable
    }
}

/// As `vectorized!`, with all of [`Level::Avx512`] where the processor has it. Mark `kernel` `#[inline(always)]`.
#[inline(always)]
pub fn counting<T>(kernel: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if Level::best() == Level::Avx512 {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vpopcntdq,avx512vbmi2,bmi1,popcnt")]
        fn run<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        // SAFETY: the processor has these instructions.
        return unsafe { run(kernel) };
    }
    numeric::simd::dispatch(kernel)
}
