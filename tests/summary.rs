//! How the `summary` example reads files.

#[path = "../examples/summary/rows.rs"]
mod rows;
#[path = "../examples/summary/table.rs"]
mod table;

use table::Table;

/// Each column's name and mean, and the notes.
fn summary(file: &(impl AsRef<[u8]> + ?Sized)) -> Vec<String> {
    let Table { columns, notes } = Table::read(file.as_ref()).unwrap();
    let mean = |column: table::Column| {
        let numbers: Vec<f64> = column.numbers.into_iter().filter(|number| !number.is_nan()).collect();
        format!("{} {:.6}", column.name, numbers.iter().sum::<f64>() / numbers.len() as f64)
    };
    columns.into_iter().map(mean).chain(notes).collect()
}

#[test]
fn thousands_are_read_and_texts_passed_over() {
    let want = ["units 2.333333", "price 2241.916667", "item is passed over: line 2 has the text \"lathe\""];
    let thousands = include_str!("fixtures/thousands.csv");
    assert_eq!(summary(thousands), want);
    assert_eq!(summary("item;units;price\r\nlathe;2;1.250,50\r\nkiln;1;3.400\r\nloom;4;2 075,25\r\n"), want);
    let want = [
        "id 2.000000",
        "survived 0.666667",
        "age 39.000000",
        "fare 29.583333",
        "name is passed over: line 2 has the text \"Crate, Mr. One\"",
        "ticket is passed over: line 3 has the text \"QX 2210\"",
    ];
    assert_eq!(summary(include_str!("fixtures/tickets.csv")), want);
    let mixed = ["a 2.000000", "b is passed over: line 2 has the text \"x|y\""];
    assert_eq!(summary("a,b\n1,x|y\n2,3|4\n3,5\n"), mixed);
    assert!(Table::read(b"a,b\n1,2\n\n3\n4,5\n").is_err_and(|error| error.to_string().contains("line 4 has 1 cells")));
}

#[test]
fn other_forms_give_the_same_numbers() {
    let (clean, want) = ("a,größe\n1,2.5\n3,4\n", ["a 2.000000", "größe 3.250000"]);
    assert_eq!(summary(clean), want);
    assert_eq!(summary(&clean.replace(',', "  ")), want);
    assert_eq!(summary(&format!("Survey\n\n{clean}"))[..2], want);
    let marked = format!("\u{feff}{clean}");
    assert_eq!(summary(&marked), want);
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(summary(&Vec::from_iter(marked.encode_utf16().flat_map(order))), want);
    }
    assert_eq!(summary("1 0:2 # one\n0 qid:7 1:5\n"), ["label 0.500000", "feature 0 1.000000", "feature 1 2.500000"]);
}
