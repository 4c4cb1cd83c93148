//! What is packed inside the fields of summary statistics: numbers, ids and VCF samples.

/// Those of spreadsheets are the ones that fread knows.
const MISSING: [&str; 12] =
    ["", ".", "NA", "#NA", "N/A", "#N/A", "#DIV/0!", "#VALUE!", "#NULL!", "#NAME?", "#NUM!", "#REF!"];

/// NaN for the spellings of a missing value; `None` for other text.
pub fn number(text: &[u8]) -> Option<f64> {
    let text = text.trim_ascii();
    let is_missing = || MISSING.iter().any(|mark| text.eq_ignore_ascii_case(mark.as_bytes()));
    fast_float2::parse(text).ok().or_else(|| is_missing().then_some(f64::NAN))
}

/// -log10 of a number whose exponent may lie beyond the range of a double.
pub fn neg_log10(text: &[u8]) -> Option<f64> {
    match text.iter().position(|byte| byte.eq_ignore_ascii_case(&b'e')) {
        Some(e) => Some(-number(&text[..e])?.log10() - number(&text[e + 1..])?),
        None => Some(-number(text)?.log10()),
    }
}

/// The first of a comma-separated list of ids, without padding, unless it is missing.
#[inline]
pub fn first_id(text: &[u8]) -> Option<&[u8]> {
    fn is_plain<const N: usize>(ends: Option<(&[u8; N], &[u8; N])>) -> bool {
        ends.is_some_and(|(first, last)| first.iter().chain(last).fold(true, |plain, &byte| plain & (byte > b',')))
    }
    // Nearly all ids are plain, and their two ends cover most. A loop over each one's length would be mispredicted.
    let plain = match text.len() {
        ..8 => is_plain::<4>(text.first_chunk().zip(text.last_chunk())),
        8..=16 => is_plain::<8>(text.first_chunk().zip(text.last_chunk())),
        _ => text.iter().fold(true, |plain, &byte| plain & (byte > b',')),
    };
    if plain {
        return Some(text);
    }
    text.split(|&byte| byte == b',').next().map(<[u8]>::trim_ascii).filter(|&id| !matches!(id, b"" | b"."))
}

#[derive(Debug, PartialEq)]
pub struct PlacedId<'a> {
    pub chromosome: &'a [u8],
    pub position: i32,
    pub reference: Option<&'a [u8]>,
    pub alternative: Option<&'a [u8]>,
}

/// The parts of an id such as `chr1:123` or `1_123_A_G_b38`.
pub fn split_id(id: &[u8]) -> Option<PlacedId<'_>> {
    let mut parts = id.split(|byte| matches!(byte, b':' | b'_'));
    let chromosome = parts.next()?;
    let name = chromosome.split_at_checked(3).filter(|(head, _)| head.eq_ignore_ascii_case(b"chr"));
    let name = name.map_or(chromosome, |(_, name)| name);
    let numbered = (1..=2).contains(&name.len()) && name.iter().all(u8::is_ascii_digit);
    if !numbered && !["X", "Y", "XY", "M", "MT"].iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes())) {
        return None;
    }
    let position = str::from_utf8(parts.next()?).ok()?.parse().ok().filter(|&position| position >= 0)?;
    Some(PlacedId { chromosome, position, reference: parts.next(), alternative: parts.next() })
}

/// GWAS-VCF's keys for beta, standard error, -log10 p, frequency, sample size (until version 1.1), imputation score,
/// z-score, sample size (since), cases, and the effective size that bcftools adds.
pub const VCF_KEYS: [&str; 10] = ["ES", "SE", "LP", "AF", "SS", "SI", "EZ", "NS", "NC", "NE"];

/// The values of [`VCF_KEYS`] in a sample's field, NaN where absent; `None` if one is no number.
pub fn vcf_sample(format: &[u8], sample: &[u8]) -> Option<[f64; VCF_KEYS.len()]> {
    let mut values = [f64::NAN; VCF_KEYS.len()];
    for (key, text) in format.split(|&byte| byte == b':').zip(sample.split(|&byte| byte == b':')) {
        if let Some(slot) = VCF_KEYS.iter().position(|known| key.eq_ignore_ascii_case(known.as_bytes())) {
            values[slot] = number(text)?;
        }
    }
    Some(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_size_and_text_is_refused() {
        assert!((neg_log10(b"3.2E-1029").unwrap() - (1029.0 - 3.2f64.log10())).abs() < 1e-12);
        assert_eq!((number(b"3.2E-1029"), neg_log10(b"0.01")), (Some(0.0), Some(2.0)));
        assert!(number(b".").unwrap().is_nan());
        assert_eq!((number(b"0,5"), number(b"BETA")), (None, None));
    }

    #[test]
    fn a_list_of_ids_is_cut_wherever_its_comma_is() {
        for len in 2..40 {
            assert_eq!(first_id(&vec![b'x'; len]).map(<[u8]>::len), Some(len));
            for comma in 1..len {
                let id = Vec::from_iter((0..len).map(|at| if at == comma { b',' } else { b'x' }));
                assert_eq!(first_id(&id), Some(&id[..comma]));
            }
        }
    }

    #[test]
    fn only_ids_that_begin_with_a_site_are_placed() {
        let placed = split_id(b"chrX_123_A_GT_b38").unwrap();
        assert_eq!((placed.chromosome, placed.position, placed.alternative), (&b"chrX"[..], 123, Some(&b"GT"[..])));
        for id in ["rs12:345", "AX_11086525", "1:12x", "1", "1:99999999999"] {
            assert_eq!(split_id(id.as_bytes()), None);
        }
        assert_eq!((first_id(b"rs1,rs2"), first_id(b".")), (Some(&b"rs1"[..]), None));
    }

    #[test]
    fn vcf_values_follow_their_keys() {
        let values = vcf_sample(b"SE:ID:ES:AF", b"0.5:rs1:-2").unwrap();
        assert_eq!(values[..2], [-2.0, 0.5]);
        assert!(values[2..].iter().all(|value| value.is_nan()));
        assert_eq!(vcf_sample(b"ES", b"0.1,0.2"), None);
    }
}
