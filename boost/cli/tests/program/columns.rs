//! What each column is taken for, in training and in other files.

use super::*;

#[test]
fn training_describes_its_table() {
    let phrases = [
        "data: text-columns.csv, 60 rows\n",
        "label: column `label`, classes 0 = `0` (",
        "1 numeric: `size`\n",
        "2 categorical: `colour` (4 texts), `wood` (3 texts)\n",
        "left out: column `shape`\n",
    ];
    assert_says(Folder::samples().train("text-columns.csv --ignore-column shape"), &phrases);
}

#[test]
fn texts_are_categories_in_sorted_order() {
    let folder = Folder::samples();
    let colours = ["amber", "blue", "coral", "dun"];
    folder.rewrite("coded.csv", "data.csv", |_, line| {
        let (start, last) = line.rsplit_once(',').unwrap();
        format!("{start},{}", last.parse::<usize>().map_or(last, |code| colours[code]))
    });
    let trees = folder.trees("coded.csv max_cat_to_onehot=8 --categorical-feature name:colour");
    let want = folder.predict("m.txt", "coded.csv");
    assert!(trees.contains("cat_threshold=") && folder.read("m.txt").contains("[categorical_feature: 1]"));
    assert_eq!(folder.trees("coded.csv max_cat_to_onehot=8 categorical_feature=1"), trees);
    assert_eq!(folder.trees("data.csv max_cat_to_onehot=8"), trees);
    assert_eq!(folder.predict("m.txt", "data.csv"), want);

    // Another file has other texts, in another order.
    folder.write("new.csv", "colour,size\ncoral,3.7\nteal,3.7\n,3.7\n");
    let got = folder.predict("m.txt", "new.csv");
    assert!(got[0] == want[1] && got[1] == got[2], "{got:?}");
    assert_says(
        folder.run("predict --model m.txt --data new.csv --output p.csv"),
        &["line 3: column `colour`: `teal`"],
    );
}

#[test]
fn any_text_survives_the_model_file() {
    let texts = ["a b", "x=1\nend of trees", "100%x", "[é]", "\"\"q"];
    let row = |row: usize| format!("{},\"{}\"\n", row % 5, texts[row % 5]);
    let folder = Folder::with(format!("y,<b>\n{}", (0..100).map(row).collect::<String>()));
    folder.train("data.csv --objective regression --learning-rate 1 --max-cat-to-onehot 8").unwrap();
    assert_close(&folder.predict("m.txt", "data.csv")[..5], &[0.0, 1.0, 2.0, 3.0, 4.0], 1e-6, "predictions");
}

#[test]
fn a_table_of_nothing_but_texts_is_read_with_or_without_its_header() {
    let folder = Folder::samples();
    folder.rewrite("text-columns.csv", "data.csv", |_, line| {
        let cells: Vec<&str> = line.split(',').collect();
        format!("is_{},{}", cells[0], cells[2..].join(","))
    });
    folder.write("bare.csv", folder.read("data.csv").split_once('\n').unwrap().1.replace(',', " "));
    assert_says(folder.train("data.csv"), &["60 rows", "3 categorical: `colour`"]);
    assert_eq!(folder.last_trees(), folder.trees("bare.csv"));
    for doubtful in ["a,b\nc,d\n", "oak,p\nfig,q\nfig,r\nfig,s\n"] {
        folder.write("data.csv", doubtful);
        assert_refused(folder.train("data.csv"), "--header true");
    }
    folder.write("data.csv", format!("y x\n{}", "no a,b\nyes c\nno a,b\n".repeat(9)));
    assert_says(folder.train("data.csv"), &["`x` (2 texts)"]);
}

#[test]
fn one_run_names_every_bad_column() {
    let folder = Folder::samples();
    folder.rewrite("clean.csv", "data.csv", |number, line| match number {
        7 => "0,oops,1,2".into(),
        9 | 12 => "1,1,2,-".into(),
        20 => "1,2".into(),
        _ => line.into(),
    });
    for words in [
        "line 7: column `a`: `oops`",
        "line 9: column `c`: `-` is not a number",
        "--missing (the first of 2",
        "line 20: the row",
    ] {
        assert_refused(folder.train("data.csv"), words);
    }
    folder.write("data.csv", folder.read("data.csv").replace("\n1,2\n", "\n"));
    folder.write("plain.csv", folder.read("data.csv").replace("oops", "").replace('-', "NA"));
    assert_eq!(folder.trees("data.csv --missing oops,-"), folder.trees("plain.csv"));
    assert_says(folder.train("data.csv --missing - --categorical-feature a"), &["1 categorical: `a`"]);
}

#[test]
fn an_identifier_is_left_out_with_a_word() {
    let folder = Folder::samples();
    let want = (folder.trees("clean.csv"), folder.predict("m.txt", "clean.csv"));
    for name in ["clean.csv", "weighted.csv"] {
        folder.rewrite(name, "data.csv", |number, line| line.replacen(',', &format!(",QX{number},"), 1));
        assert_says(
            folder.train("data.csv --valid data.csv"),
            &["looks like an identifier", "features: 3", CLEAN_LOSS],
        );
        assert_eq!((folder.last_trees(), folder.predict("m.txt", "data.csv")), want);
    }
    assert_says(folder.train("data.csv categorical_feature=0"), &["(60 texts)"]);
    assert_says(folder.train("valid-id.csv --label-column label"), &["`id` is a feature, though it counts the rows"]);
}

#[test]
fn a_model_remembers_where_its_columns_were() {
    let folder = Folder::samples();
    folder.train("clean.csv").unwrap();
    let want = folder.predict("m.txt", "clean.csv");
    folder.train("label-last.csv --label-column 3").unwrap();
    assert!(folder.read("m.txt").contains("\nlabel_index=3\n"));
    assert_eq!(folder.predict("m.txt", "label-last.csv"), want);

    folder.rewrite("label-last.csv", "wide.csv", |_, line| format!("7,{line},1"));
    folder.rewrite("wide.csv", "unlabelled.csv", |_, line| format!("{},1", &line[..line.len() - 4]));
    folder.rewrite("label-last.csv", "bare.csv", |_, line| line[..line.len() - 2].into());
    let flags = "--label-column 4 --ignore-column 0 --weight-column 5";
    assert_says(folder.train(&format!("wide.csv {flags} --valid label-last.csv")), &[CLEAN_LOSS]);
    for data in ["wide.csv", &format!("wide.csv {flags}"), "unlabelled.csv", "label-last.csv", "bare.csv"] {
        assert_eq!(folder.predict("m.txt", data), want, "{data}");
    }
}

#[test]
fn validation_finds_its_columns_by_name() {
    let folder = Folder::samples();
    for flags in [
        "clean.csv --valid valid-id.csv",
        "clean.csv --valid valid-order.csv",
        "valid-order.csv --label-column 3 --valid clean.csv",
    ] {
        assert_says(folder.train(flags), &[&format!("valid {CLEAN_LOSS}")]);
    }
    folder.rewrite("clean.csv", "data.csv", |number, line| format!("{line},{}", if number == 1 { "w" } else { "2" }));
    assert_says(folder.train("data.csv --weight-column w --valid clean.csv"), &[CLEAN_LOSS, "each row weighs 1"]);
    // The weights and the ones of the file beside `weighted.csv` are the same.
    assert_says(
        folder.train("weight-column.csv --weight-column w --valid weight-column.csv"),
        &["valid logloss 0.115649"],
    );

    folder.write("data.csv", folder.read("valid-id.csv").replace("label", "other"));
    assert_refused(folder.train("clean.csv --valid data.csv"), "no label column `label`");
    folder.write("data.csv", "label,b\n1,2\n");
    assert_refused(folder.train("clean.csv --valid data.csv"), "no column `a`, `c`");
}

#[test]
fn an_index_means_one_column_or_is_refused() {
    let folder = Folder::samples();
    folder.write("ignore.conf", "ignore_column = 1");
    for (flags, words) in [
        ("clean.csv ignore_column=1", "left out: column `b`"),
        ("clean.csv --config ignore.conf", "left out: column `b`"),
        ("clean.csv ignore_column=name:a,c", "left out: column `a`, column `c`"),
        ("clean.csv weight_column=1", "weights: column `b`"),
        ("clean.csv --weight-column 3", "weights: column `c`"),
        ("label-last.csv --label-column 3 --ignore-column 1", "left out: column 1 "),
    ] {
        assert_says(folder.train(flags), &[words]);
    }
    for name in ["ignore_column", "weight_column", "group_column", "categorical_feature"] {
        let advice = format!("write {name}=0 for the first, or {name}=1 for the second");
        assert_refused(folder.train(&format!("clean.csv --{name} 1")), &advice);
        assert_refused(folder.train(&format!("clean.csv --{name} 0")), "may mean column `label` or");
    }
    folder.train("weighted.csv ignore_column=0").unwrap();
    assert_refused(folder.try_predict("weighted.csv --ignore-column 1"), "write ignore_column=0");
}

#[test]
fn the_row_names_of_r_are_no_feature() {
    let folder = Folder::samples();
    folder.rewrite("clean.csv", "data.csv", |number, line| match number {
        1 => line.replace(',', " "),
        _ => format!("\"{number}\" {}", line.replace(',', " ")),
    });
    assert_says(folder.train("data.csv --label-column label"), &[CLEAN_LOSS, "features: 3"]);

    // Without R's quotes, it may as well be the last column that has no name.
    folder.write("data.csv", folder.read("data.csv").replace('"', ""));
    assert_refused(folder.train("data.csv --label-column label"), "line 2: the row has 5 cells");
}

#[test]
fn doubtful_columns_are_used_with_a_warning() {
    let row = |row: usize| format!("{},{},{}:00,\n", row % 2, ["Oak", "oak", "elm"][row % 3], 8 + row % 12);
    let folder = Folder::with(format!("y,wood,hour,note\n{}", (0..100).map(row).collect::<String>()));
    let phrases =
        ["features: 3", "`Oak` and `oak` count as different", "`8:00`, have no order", "`note` has no values"];
    assert_says(folder.train("data.csv"), &phrases);
}

#[test]
fn only_a_stray_word_gets_the_advice_of_missing() {
    let folder = Folder::with(repeated("y,day,town,size", &["1,2023-09-10,Köln,3", "2,2024-01-31,Bonn,4"]));
    folder.fit("data.csv").unwrap();
    for (text, advice) in [
        (&b"day,town,size\n2023-09-10,Bonn,oops\n"[..], "name it with --missing"),
        (b"2023-09-10,Bonn,3\n2023-09-11,Bonn,4\n2023-09-12,Bonn,oops\n", "name it with --missing"),
        (b"day,town,size\n09/10/2023,Bonn,3\n", "write dates as 2024-01-31"),
        (b"day,town,size\n2023-09-10,K\xF6ln,3\n", "save both files alike"),
        (b"H1,2023-09-10,3\nH2,2023-09-11,4\n", "with no header, columns are matched by position"),
    ] {
        folder.write("new.csv", text);
        let message = folder.try_predict("new.csv").unwrap_err();
        assert!(message.contains(advice), "{message}");
        assert_eq!(message.contains("--missing"), advice.contains("--missing"), "{message}");
    }
}
