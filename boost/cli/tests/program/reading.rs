//! Cells and files that have one reasonable reading, and those that have two.

use super::*;

#[test]
fn an_unnamed_last_column_moves_no_name() {
    let rows: String =
        (1..=20).map(|id| format!("{id},{},{},{}\n", 90 + 10 * id, id % 7, ["", "check"][id % 2])).collect();
    let folder = Folder::with(format!("id,price,size,\n{rows}"));
    assert_says(folder.fit("data.csv --label-column price"), &["from 100 to 290", "has no name, and is left out"]);
}

#[test]
fn the_header_settles_the_separator() {
    for (header, rows) in [
        ("clicked,slots", ["0,3|0|0", "1,4|1|1"]),
        ("clicked,slots", ["0,3;0;0", "1,4;1;1"]),
        ("clicked,slots", ["0,3 0 0", "1,4 1 1"]),
        ("clicked;slots", ["0;a,b,c", "1;d,e,f"]),
        ("clicked slots", ["0 3|0|0", "1 4|1|1"]),
        ("clicked, slots", ["0, \"a, b\"", "1, \"a, c\""]),
    ] {
        let folder = Folder::with(repeated(header, &rows));
        assert_says(folder.fit("data.csv"), &["60 rows", "`slots` (2 texts)"]);
        folder.assert_predicts("data.csv", &[0.0, 1.0]);
    }
    let folder = Folder::with("0,3|0|0\n1,4|1|1\n".repeat(30));
    assert_refused(folder.fit("data.csv"), "--separator");
    folder.fit("data.csv --separator comma").unwrap();
    folder.assert_predicts("data.csv", &[0.0, 1.0]);
}

#[test]
fn a_header_of_numbers_is_asked_about() {
    for header in ["id,variety,400,402,404", "id,variety,7.5,2.5,3.5", "id,A,400,402,404", "0,1,2,3,4"] {
        let rows: String = (0..60).map(|row| format!("s{row},{},0.{row},1.{row},0.5\n", ["A", "B"][row % 2])).collect();
        let folder = Folder::with(format!("{}\n{rows}", header.replace(",A,", ",,")));
        assert_refused(folder.fit("data.csv label=1"), "--header true");
        assert_says(folder.fit("data.csv label=1 --header true"), &["60 rows", "objective: binary"]);
        assert_eq!(folder.predict("m.txt", "data.csv").len(), 60);
    }
}

#[test]
fn no_two_categories_become_one() {
    for cells in [["-2", "-1", "0", "1"], ["038", "38", "0038", "1"], ["-1", "", "0", "1"], ["None", "", "NA", "Full"]]
    {
        let rows = [0, 1, 2, 3].map(|index| format!("{},{}", 10 * index, cells[index]));
        let folder = Folder::with(repeated("y,code", &rows.each_ref().map(String::as_str)));
        folder.fit("data.csv --categorical-feature code").unwrap();
        folder.assert_predicts("data.csv", &[0.0, 10.0, 20.0, 30.0]);
    }
}

#[test]
fn data_that_is_not_used_is_told_of_at_any_verbosity() {
    let rows: String =
        (0..60).map(|row| format!("{},u{row},c{}\n", row % 2, if row < 56 { row % 2 } else { row })).collect();
    let phrases = ["`id` is left out", "`kind`: the 4 rarest of its 6 categories are merged"];
    assert_says(Folder::with(format!("y,id,kind\n{rows}")).fit("data.csv verbose=-1"), &phrases);
}

#[test]
fn iso_dates_are_numbers_and_other_dates_are_refused() {
    let table = |date: fn(usize) -> String| {
        format!("y,day\n{}", (1..=28).map(|day| format!("{},{}\n", day / 15, date(day))).collect::<String>())
    };
    let folder = Folder::with(table(|day| format!("2024-02-{day:02}")));
    assert_says(folder.fit("data.csv --min-data-in-bin 1"), &["1 numeric: `day`"]);
    let later = "day\n2023-12\n2025-01-01\n2024-02-14 11:00\n2024-02-14T13:00:00Z\n2024-02-14T13:00:00.5+05:30\n";
    folder.write("new.csv", later);
    folder.assert_predicts("new.csv", &[0.0, 1.0, 0.0, 1.0, 0.0]);
    folder.write("new.csv", "day\n45337\n");
    assert_refused(folder.try_predict("new.csv"), "`45337` is unlike its date values");

    folder.write("data.csv", table(|day| format!("{day}/2/2024")));
    assert_refused(folder.fit("data.csv"), "write dates as 2024-01-31");
    folder.write("data.csv", table(|day| format!("{day} kg")));
    assert_refused(folder.fit("data.csv"), "write numbers without their unit");
}

#[test]
fn the_bytes_of_windows_1252_are_compared_and_written_as_they_are() {
    let folder = Folder::with([b"y,town\n", &b"s\xFC\xDF,K\xF6ln\nsauer,K\xE4ln\n".repeat(9)[..]].concat());
    assert_says(folder.fit("data.csv"), &["`town` (2 texts)", "`s\\xFC\\xDF`"]);
    folder.run("predict --model m.txt --data data.csv --output p.csv --output-table town").unwrap();
    let written = fs::read(folder.0.path().join("p.csv")).unwrap();
    assert!(written.starts_with(b"town,prediction,probability_s\xFC\xDF\nK\xF6ln,s\xFC\xDF,0.9"));
    folder.write("new.csv", "town\nKöln\n");
    assert_refused(folder.try_predict("new.csv"), "is in another encoding than training's");
}

#[test]
fn composed_and_separate_accents_are_one_text() {
    let folder = Folder::with(repeated("y,town", &["0,Ulm", "1,Köln", "1,Ko\u{308}ln"]));
    assert_says(folder.fit("data.csv"), &["`town` (2 texts)"]);
}

#[test]
fn what_may_not_be_a_row_is_refused() {
    let folder = Folder::with(repeated("shop,y", &["a,0", "b,1"]) + "Total,30\n");
    assert_refused(folder.fit("data.csv --label-column y"), "line 62 seems to hold the totals");
    folder.write("data.csv", repeated("y,x", &["0,0", "1,1"]));
    folder.fit("data.csv").unwrap();
    folder.write("new.csv", "x\n1\n\n0\n");
    assert_refused(folder.try_predict("new.csv"), "line 3 is empty");
}

#[test]
#[cfg(target_os = "linux")]
fn a_sparse_file_that_cannot_fit_is_refused_with_its_need() {
    let folder = Folder::with("0 0:1\n1 15999:1\n".repeat(100_000));
    let outcome = folder.shell("ulimit -v 2000000; boost train --data data.csv --model m.txt --num-threads 1");
    assert_refused(outcome, "training needs 6.4 GB");
}
