use numeric::Halt;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The fit diverged, so the LD does not match the statistics. Set `guard = TRUE`, or raise `shrink`.")]
    Diverged,
    /// Counts from 0, so that a caller can name the column.
    #[error("Column {} of `annotations` is missing or infinite for a variant in use. Fill it in.", .0 + 1)]
    MissingAnnotation(usize),
    #[error("The additive model needs binary `annotations`, but column {} holds more than 0 and 1.", .0 + 1)]
    NotBinary(usize),
    #[error(transparent)]
    Halt(#[from] Halt),
}
