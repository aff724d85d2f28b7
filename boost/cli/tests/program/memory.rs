//! What a model remembers of its training file, for validation, resuming and prediction.

use super::*;

#[test]
fn missing_words_hold_for_later_files_however_the_number_is_written() {
    let folder = Folder::with(repeated("y,x", &["0,0", "0,1", "50,-999.0", "50,-"]));
    folder.write("new.csv", "x\n-999\nNA\n0\n-\n-9.99e2\n");
    folder.fit("data.csv --missing -999,-").unwrap();
    folder.assert_predicts("new.csv", &[50.0, 50.0, 0.0, 50.0, 50.0]);
    assert_says(folder.fit("data.csv --input-model m.txt --valid data.csv"), &["valid rmse 0.000000"]);
    folder.assert_predicts("new.csv", &[50.0, 50.0, 0.0, 50.0, 50.0]);
}

#[test]
fn the_decimal_mark_holds_for_later_files() {
    let folder = Folder::with(repeated("y\tprice\trate", &["0\t300\t0,5", "1\t2.500\t0,5"]));
    folder.write("new.tsv", "price\trate\n2.500\t2\n300\t2\n");
    folder.write("new.csv", "price,rate\n2.500,2\n300,2\n");
    folder.write("points.csv", "price,rate\n2500.0,2\n300.125,2\n");
    folder.fit("data.csv --decimal comma").unwrap();
    ["new.tsv", "new.csv", "points.csv"].iter().for_each(|data| folder.assert_predicts(data, &[1.0, 0.0]));

    // A mark that was only seen says nothing of a file that was saved in another way.
    folder.fit("data.csv").unwrap();
    folder.assert_predicts("new.tsv", &[1.0, 0.0]);
    assert_refused(folder.try_predict("new.csv"), "`2.500` may be 2.5 or 2500");
}

#[test]
fn a_column_keeps_its_currency() {
    let folder = Folder::with(repeated("y,price", &["0,$100", "1,¥100"]));
    assert_refused(folder.fit("data.csv"), "line 3: column `price`: `¥100` is unlike its $ values");
    folder.write("data.csv", repeated("y,price", &["0,$100", "1,$200"]));
    folder.fit("data.csv").unwrap();
    folder.write("new.csv", "price\n200\n");
    folder.assert_predicts("new.csv", &[1.0]);
    folder.write("new.csv", "price\n200 €\n");
    assert_refused(folder.try_predict("new.csv"), "`200 €` is unlike");
}

#[test]
fn resuming_keeps_the_weights_and_the_groups() {
    let folder = Folder::with("y,w,x,q\n1,3,0,a\n5,1,0,a\n");
    folder.fit("data.csv --weight-column w --group-column q").unwrap();
    assert_says(folder.fit("data.csv --input-model m.txt"), &["weights: column `w`", "groups: column `q`"]);
}

#[test]
fn a_repeated_name_is_found_wherever_the_label_is() {
    let folder = Folder::with(repeated("y,score,score", &["0,0,0", "1,0,1"]));
    folder.fit("data.csv").unwrap();
    folder.write("new.csv", "score,score\n0,1\n1,0\n");
    folder.assert_predicts("new.csv", &[1.0, 0.0]);
}

#[test]
fn a_file_that_lacks_one_of_two_columns_is_asked_about() {
    let folder = Folder::with("0,0,7\n1,1,7\n".repeat(30));
    folder.fit("data.csv ignore_column=1").unwrap();
    folder.write("new.csv", "1,0\n");
    assert_refused(folder.try_predict("new.csv"), "it is unclear whether the rows have a label");
    folder.assert_predicts("new.csv --label-column 0", &[0.0]);
    folder.assert_predicts("new.csv ignore_column=1", &[1.0]);
}
