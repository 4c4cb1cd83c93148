use super::*;
use proptest::prelude::*;

fn request(separator: u8, filter: Filter) -> Request {
    let dialect = Dialect { separator, decimal_mark: b'.', line_end: b'\n', fields: 4, missing: vec![b"NA".to_vec()] };
    Request { dialect, columns: vec![(2, Kind::Texts), (3, Kind::Numbers)], filter }
}

fn everywhere() -> Filter {
    Filter::new([Site::Field(0), Site::Field(1)])
}

/// The traits and numbers of a `text` that arrives `batch` bytes at a time.
fn read(text: &[u8], batch: usize, request: &Request) -> Result<Vec<(String, f64)>, Error> {
    let kept = AtomicUsize::new(0);
    let mut reading = Reading::new(request, 1, &kept);
    text.chunks(batch).try_for_each(|text| reading.take(text).map(drop))?;
    let rows = reading.finish()?.into_iter().flat_map(|piece| {
        let [Column::Texts(texts), Column::Numbers { values, .. }] = &piece.columns[..] else { unreachable!() };
        let text = |code| if code == NO_TEXT { &[][..] } else { texts.text(code as usize) };
        let names = texts.codes.iter().map(|&code| String::from_utf8_lossy(text(code)).into_owned());
        names.zip(values.iter().copied()).collect::<Vec<_>>()
    });
    Ok(rows.collect())
}

proptest! {
    #![proptest_config(numeric::seeded_cases!(200))]

    #[test]
    fn the_rows_kept_are_those_that_a_plain_test_keeps(
        rows in prop::collection::vec((1..3, 1..40, 0..3, -9.0..9.0), 0..40),
        spans in prop::collection::vec((1..40, 0..9), 0..5),
        separator in prop::sample::select(vec!["\t", ",", ", ", " ", "  "]),
        ending in prop::sample::select(vec!["\n", "\r\n", "\n\n"]),
        (name, quote) in prop::sample::select(vec![("g", ""), ("g, ", "\""), ("g \"\"a\"\", ", "\"")]),
        batch in 1..900usize,
    ) {
        let lines = rows.iter().map(|(chromosome, position, gene, beta): &(i32, i32, i32, f64)| {
            [format!("chr0{chromosome}"), position.to_string(), format!("{quote}{name}{gene}{quote}"), beta.to_string()].join(separator)
        });
        let text = std::iter::once("header".to_string()).chain(lines).collect::<Vec<_>>().join(ending);
        let regions = spans.iter().map(|&(start, width)| Region { chromosome: b"2", start, end: start + width });
        let genes = [0, 1].map(|gene| format!("{name}{gene}"));
        let filter = everywhere().in_regions(regions.collect()).of_traits(2, genes.iter().map(String::as_bytes));
        let inside = |position| spans.iter().any(|&(start, width)| (start..=start + width).contains(&position));
        let expected = rows.iter().filter(|row| row.0 == 2 && inside(row.1) && row.2 < 2);
        let expected: Vec<_> = expected.map(|row| (format!("{name}{}", row.2), row.3)).collect();
        prop_assert_eq!(read(text.as_bytes(), batch, &request(separator.as_bytes()[0], filter)).unwrap(), expected);
    }

    #[test]
    fn a_grid_has_the_fields_that_its_lines_have(
        rows in prop::collection::vec(prop::collection::vec("[ab ]{0,3}|[a-z]{70}", 4), 0..30),
        separator in prop::sample::select(vec!["\t", " "]),
    ) {
        let text = String::from_iter(rows.iter().map(|row| row.join(separator) + "\n"));
        let request = request(separator.as_bytes()[0], everywhere());
        let grid = Grid::new(text.as_bytes(), &request.dialect);
        prop_assert!(grid.is_some() || separator == " ");
        let Some(grid) = grid else { return Ok(()) };
        let mut fields = Fields::new(&request.dialect);
        for (row, line) in text.lines().enumerate() {
            fields.begin(line.as_bytes());
            prop_assert_eq!(fields.up_to(4).unwrap(), [0, 1, 2, 3].map(|field| grid.field(row, field)));
        }
        prop_assert_eq!(grid.rows(), rows.len());
    }

    #[test]
    fn texts_come_back_whether_or_not_they_are_searched_for(distinct in 1..600usize, step in 1..4usize) {
        let names = Vec::from_iter((0..900).map(|row| (row / step % distinct).to_string()));
        let text = String::from_iter(names.iter().map(|name| format!("\n1,5,{name},0")));
        let rows = read(text.as_bytes(), PIECE, &request(b',', everywhere())).unwrap();
        prop_assert_eq!(Vec::from_iter(rows.into_iter().map(|row| row.0)), names);
    }

    #[test]
    fn texts_are_the_same_only_if_every_byte_is(text in prop::collection::vec(any::<u8>(), 1..24), at: prop::sample::Index) {
        let mut changed = text.clone();
        prop_assert!(columns::same(&text, &changed) && !columns::same(&text, &changed[1..]));
        changed[at.index(text.len())] ^= 1;
        prop_assert!(!columns::same(&text, &changed));
    }

    #[test]
    fn any_bytes_give_rows_or_an_error(text in prop::collection::vec(prop::sample::select(b"\n\r\t \",1e-\0\xff".to_vec()), 0..80)) {
        for separator in *b"\t ," {
            let lines = text.iter().filter(|&&byte| byte == b'\n').count();
            prop_assert!(read(&text, 7, &request(separator, everywhere())).map_or(true, |rows| rows.len() <= lines));
        }
    }
}

#[test]
fn a_line_of_other_fields_is_refused() {
    let refusal = |text: &str| read(text.as_bytes(), 99, &request(b',', everywhere())).unwrap_err().to_string();
    assert!(refusal("h\n1,5,g\n1,5,g,2").contains("has 3"));
    assert!(refusal("h\n1,5,g,2,3\n").contains("has 5"));
    assert!(refusal("h\n1,5,g\n1,5,g,2,3\n").contains("has 3"));
    assert!(refusal("h\nchr,pos,gene,beta\n").contains("repeated header"));
}
