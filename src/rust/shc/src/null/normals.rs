//! Standard normal numbers, thirty-two at a time: the Box-Muller transform of sixteen
//! xoshiro128++ generators. A ziggurat branches on every number and would dominate a draw.

use std::f32::consts::PI;

use rand::Rng;

use super::single;
use crate::lanes::{LANES, Lanes};

pub struct Normals {
    state: [Lanes<u32>; 4],
}

impl Normals {
    #[inline(always)]
    pub fn new(seeder: &mut impl Rng) -> Self {
        let mut state = [Lanes::default(); 4];
        for word in &mut state {
            for pair in word.0.as_chunks_mut().0 {
                let bits = seeder.next_u64();
                *pair = [bits as u32, (bits >> 32) as u32];
            }
        }
        Self { state }
    }

    #[inline(always)]
    pub fn fill(&mut self, out: &mut [Lanes<f32>]) {
        let (pairs, odd) = out.as_chunks_mut();
        for pair in pairs {
            *pair = self.pair();
        }
        if let [last] = odd {
            *last = self.pair()[0];
        }
    }

    #[inline(always)]
    fn pair(&mut self) -> [Lanes<f32>; 2] {
        const UNIT: f32 = 1.0 / (1_u32 << 31) as f32;
        let [mut sines, mut cosines] = [Lanes::default(); 2];
        for lane in 0..LANES {
            let (first, second) = (self.next(lane), self.next(lane));
            let radius = (-2.0 * single::ln(((first >> 1) as i32 as f32 + 0.5) * UNIT)).sqrt();
            // Half a turn comes from the angle, and the other half from the spare bit.
            let angle = second as i32 as f32 * (UNIT * PI / 2.0);
            sines[lane] = radius * single::sin(angle);
            cosines[lane] = f32::from_bits(radius.to_bits() ^ (first << 31)) * single::cos(angle);
        }
        [sines, cosines]
    }

    #[inline(always)]
    fn next(&mut self, lane: usize) -> u32 {
        let [a, b, c, d] = &mut self.state;
        let result = a[lane].wrapping_add(d[lane]).rotate_left(7).wrapping_add(a[lane]);
        let shifted = b[lane] << 9;
        c[lane] ^= a[lane];
        d[lane] ^= b[lane];
        b[lane] ^= c[lane];
        a[lane] ^= d[lane];
        c[lane] ^= shifted;
        d[lane] = d[lane].rotate_left(11);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn are_independent_standard_normals() {
        let mut lanes = vec![Lanes::default(); 50_001];
        Normals::new(&mut numeric::random::stream(1, &[])).fill(&mut lanes);
        let values: Vec<f64> = lanes.iter().flat_map(|lanes| lanes.0).map(f64::from).collect();
        let count = values.len() as f64;
        for cut in (-8..=8).map(|step| f64::from(step) / 2.0) {
            let expected = libm::erfc(-cut / std::f64::consts::SQRT_2) / 2.0;
            let share = values.iter().filter(|&&value| value < cut).count() as f64 / count;
            assert!((share - expected).abs() < 4.0 * (expected * (1.0 - expected) / count).sqrt(), "{cut}");
        }
        for lag in [1, LANES, 2 * LANES] {
            for f in [|x: f64| x, |x: f64| (x * x - 1.0) / std::f64::consts::SQRT_2] {
                let sum: f64 = values.iter().zip(&values[lag..]).map(|(&a, &b)| f(a) * f(b)).sum();
                assert!(sum.abs() < 4.0 * count.sqrt(), "{lag}");
            }
        }
    }
}
