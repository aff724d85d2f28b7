//! The names of columns as a model holds them.

use std::collections::HashSet;

/// One word, without the signs that LightGBM refuses.
pub fn as_word(name: &str) -> String {
    name.replace(|letter: char| letter.is_whitespace() || letter.is_control() || "\",:[]{}=".contains(letter), "_")
}

/// One distinct word for each column.
pub fn distinct_words(names: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let distinct = |(column, name): (usize, &String)| {
        let mut word = as_word(name);
        while word.is_empty() || !taken.insert(word.clone()) {
            word += &format!("_{column}");
        }
        word
    };
    names.iter().enumerate().map(distinct).collect()
}

/// The names of features that have none.
pub fn numbered(features: usize) -> Vec<String> {
    (0..features).map(|feature| format!("Column_{feature}")).collect()
}
