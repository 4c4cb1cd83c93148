//! The standard spellings of alleles, chromosomes and column names. They go by bytes, so that neither the locale nor
//! invalid text matters.

/// In upper case and without padding; `None` for a mark for no value.
pub fn upper(text: &[u8]) -> Option<Vec<u8>> {
    Some(text.trim_ascii()).filter(|&text| !matches!(text, b"" | b".")).map(<[u8]>::to_ascii_uppercase)
}

/// Without `chr`, or the zero of UK Biobank's "01", or the decimals of pandas' "1.0".
pub fn chromosome_name(text: &[u8]) -> Option<Vec<u8>> {
    let text = upper(text)?;
    let name = text.strip_prefix(b"CHR").unwrap_or(&text);
    let whole = match name.split_at(name.iter().take_while(|byte| byte.is_ascii_digit()).count()) {
        (digits @ [_, ..], [b'.', zeros @ ..]) if zeros.iter().all(|&byte| byte == b'0') => digits,
        _ => name,
    };
    Some(match whole {
        [b'0', digit @ b'1'..=b'9'] => vec![*digit],
        b"M" => b"MT".to_vec(),
        _ => whole.to_vec(),
    })
}

/// A column's name as it is compared: `LOG(OR)_SE` is `log_or_se`.
pub fn header_key(name: &[u8]) -> Vec<u8> {
    let words = name.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(&b'_').to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_becomes_the_standard_one() {
        let names =
            [(" chr01", "1"), ("1.00", "1"), ("10", "10"), ("1.5", "1.5"), ("chrM", "MT"), ("0", "0"), ("x", "X")];
        for (written, standard) in names {
            assert_eq!(chromosome_name(written.as_bytes()).unwrap(), standard.as_bytes());
        }
        assert_eq!((upper(b" ."), upper(b"a\xe9t\t")), (None, Some(b"A\xe9T".to_vec())));
        assert_eq!(header_key(b"#LOG(OR)_SE "), b"log_or_se");
    }
}
