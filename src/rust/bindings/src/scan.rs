//! What a genome-wide scan needs beyond the methods: its loci, and hashes for its checkpoints.

use crate::convert::slice;
use crate::run::Reply;
use extendr_api::prelude::*;
use variants::loci::{self, Hit, Locus};

#[extendr]
fn rs_find_loci(chromosomes: Robj, positions: Robj, strengths: Robj, flank: f64, widest: f64) -> Reply {
    let columns = slice::<i32>(&chromosomes)?.iter().zip(slice::<i32>(&positions)?).zip(slice::<f64>(&strengths)?);
    let hits: Vec<Hit> = columns
        .map(|((&chromosome, &position), &strength)| Hit { chromosome, position: position.into(), strength })
        .collect();
    let found = loci::find(&hits, flank as i64, widest as i64);
    let column = |field: fn(&Locus) -> i32| found.iter().map(field).collect_robj();
    Ok(list!(
        start = column(|locus| locus.start as i32),
        end = column(|locus| locus.end as i32),
        lead = column(|locus| locus.lead as i32 + 1),
        hits = column(|locus| locus.hits as i32)
    ))
}

// 128 bits, in hexadecimal, of the bytes of a double, integer or raw vector.
#[extendr]
fn rs_hash(x: Robj) -> Reply<String> {
    let bytes = match x.rtype() {
        Rtype::Doubles => bytemuck::cast_slice(slice::<f64>(&x)?),
        Rtype::Integers => bytemuck::cast_slice(slice::<i32>(&x)?),
        _ => slice::<u8>(&x)?,
    };
    Ok(format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes)))
}

extendr_module! {
    mod scan;
    fn rs_find_loci;
    fn rs_hash;
}
