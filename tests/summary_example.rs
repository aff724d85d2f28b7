//! How the `summary` example reads files.

#[path = "../examples/summary/table.rs"]
mod table;

/// Each column's name and mean, or why it has none.
fn summary(file: &(impl AsRef<[u8]> + ?Sized)) -> Vec<String> {
    let describe = |table::Column { name, numbers }| match numbers {
        Ok(mut numbers) => {
            numbers.retain(|number| !number.is_nan());
            format!("{name} {:.6}", numbers.iter().sum::<f64>() / numbers.len() as f64)
        }
        Err(cause) => format!("{name}: {cause}"),
    };
    table::read(file.as_ref()).unwrap().into_iter().map(describe).collect()
}

#[test]
fn a_column_of_anything_but_plain_numbers_is_named() {
    let want = [
        "id 2.000000",
        "survived 0.666667",
        "name: row 1 has \"Crate, Mr. One\", which is not a plain number",
        "age 39.000000",
        "ticket: row 2 has \"QX 2210\", which is not a plain number",
        "fare 29.583333",
    ];
    assert_eq!(summary(include_str!("fixtures/tickets.csv")), want);
    let grouped = summary(include_str!("fixtures/thousands.csv"));
    assert_eq!(grouped[2], "price: row 1 has \"1,250.50\", which is not a plain number");
    assert_eq!(summary("a;b\n0,5;3.400\n")[1], "b: row 1 has \"3.400\", which is not a plain number");
}

#[test]
fn a_file_that_is_no_plain_table_is_refused_with_the_cause() {
    for (file, cause) in [
        ("a,b\n1,2\n3\n", "row 2 has 1 cells, but the first line has 2"),
        ("Survey\na,b\n1,2\n", "row 1 has 2 cells, but the first line has 1"),
        ("1,2\n3,4\n", "the first line must name the columns"),
        ("", "the first line must name the columns"),
    ] {
        assert!(table::read(file.as_bytes()).is_err_and(|error| error.to_string().contains(cause)), "{file}");
    }
}

#[test]
fn other_forms_give_the_same_numbers() {
    let clean = "a,größe\n1,2.5\n3,4\n";
    let want = ["a 2.000000", "größe 3.250000"];
    let marked = format!("\u{feff}{clean}");
    let european = clean.replace(',', ";").replace('.', ",");
    for text in [clean, &marked, &european, &clean.replace(',', "\t"), &clean.replace('\n', "\r\n,\r\n\r\n")] {
        assert_eq!(summary(text), want, "{text}");
    }
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(summary(&Vec::from_iter(marked.encode_utf16().flat_map(order))), want);
    }
}
