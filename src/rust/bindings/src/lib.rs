//! The only crate that knows R: one module per method, conversions only.

mod checks;
mod convert;
mod files;
mod hyprcoloc;
mod mash;
mod run;
mod shc;
mod susie;

use extendr_api::prelude::*;

extendr_module! {
    mod traitwise;
    use checks;
    use files;
    use mash;
    use hyprcoloc;
    use run;
    use shc;
    use susie;
}
