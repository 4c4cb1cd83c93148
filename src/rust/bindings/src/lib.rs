//! The only crate that knows R: one module per method, conversions only.

mod checks;
mod coloc;
mod convert;
mod ebnm;
mod failure;
mod files;
mod flash;
mod hyprcoloc;
mod ldsc;
mod lists;
mod mash;
mod run;
mod scan;
mod shc;
mod susie;
mod validation;
mod viprs;

use extendr_api::prelude::*;

#[global_allocator]
static ALLOCATOR: numeric::memory::HugePages = numeric::memory::HugePages;

extendr_module! {
    mod traitwise;
    use checks;
    use coloc;
    use files;
    use ebnm;
    use flash;
    use ldsc;
    use mash;
    use hyprcoloc;
    use run;
    use scan;
    use shc;
    use susie;
    use validation;
    use viprs;
}
