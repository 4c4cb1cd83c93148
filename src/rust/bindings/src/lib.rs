//! The only crate that knows R: one module per method, conversions only.

#![allow(dead_code)] // Until the methods use all of it.

mod checks;
mod convert;
mod mash;
mod run;
mod shc;
mod susie;

use extendr_api::prelude::*;

extendr_module! {
    mod traitwise;
    use checks;
    use mash;
    use run;
    use shc;
    use susie;
}
