//! The names of columns as a model holds them.

use std::collections::HashSet;
use unicode_normalization::UnicodeNormalization;

/// One word, without the signs that LightGBM refuses.
pub fn as_word(name: &str) -> String {
    name.replace(|letter: char| letter.is_whitespace() || letter.is_control() || "\",:[]{}=".contains(letter), "_")
}

/// What is left of a name if its case and the form of its letters do not count.
pub fn key(name: &str) -> String {
    let letters: String = String::from_utf8_lossy(&crate::text::to_bytes(name)).nfkc().collect();
    as_word(&letters.to_lowercase())
}

/// One distinct word for each column. The second column of a name gets `.1`, and so on, as in pandas.
pub fn distinct_words(names: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let distinct = |(column, name): (usize, &String)| {
        let unnamed = if column == 0 { "_0" } else { "Unnamed" };
        let word = if name.is_empty() { unnamed.into() } else { as_word(name) };
        let repeats = (1..).map(|repeat| format!("{word}.{repeat}"));
        [word.clone()].into_iter().chain(repeats).find(|word| taken.insert(word.clone())).unwrap_or_default()
    };
    names.iter().enumerate().map(distinct).collect()
}
