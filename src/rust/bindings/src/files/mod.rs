//! From users' files to the methods.

mod describe;
mod disk;
mod effects;
mod fields;
mod genotypes;
pub mod ld;
mod liftover;
mod matching;
mod rows;
mod sites;
pub mod store;
pub mod strings;

use extendr_api::prelude::*;

extendr_module! {
    mod files;
    use describe;
    use disk;
    use effects;
    use fields;
    use genotypes;
    use ld;
    use liftover;
    use matching;
    use rows;
    use sites;
    use store;
}
