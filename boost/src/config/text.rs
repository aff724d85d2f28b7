//! The text of a parameter's value.

pub(super) trait Text: Sized {
    /// The value, or why the text is none.
    fn from_text(text: &str) -> Result<Self, String>;

    fn to_text(&self) -> String;
}

macro_rules! as_rust_prints {
    ($($type:ty),*) => {$(
        impl Text for $type {
            fn from_text(text: &str) -> Result<Self, String> {
                text.parse::<Self>().map_err(|cause| cause.to_string())
            }

            fn to_text(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

as_rust_prints!(String, usize, i32, f64);

impl Text for bool {
    fn from_text(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "1" | "+" => Ok(true),
            "false" | "0" | "-" => Ok(false),
            _ => Err("it is `true` or `false`".into()),
        }
    }

    fn to_text(&self) -> String {
        self.to_string()
    }
}

/// No text is no value.
impl<T: Text> Text for Option<T> {
    fn from_text(text: &str) -> Result<Self, String> {
        (!text.is_empty()).then(|| T::from_text(text)).transpose()
    }

    fn to_text(&self) -> String {
        self.as_ref().map_or(String::new(), T::to_text)
    }
}

/// Parted by commas.
impl<T: Text> Text for Vec<T> {
    fn from_text(text: &str) -> Result<Self, String> {
        text.split_terminator(',').map(|item| T::from_text(item.trim())).collect()
    }

    fn to_text(&self) -> String {
        self.iter().map(T::to_text).collect::<Vec<_>>().join(",")
    }
}
