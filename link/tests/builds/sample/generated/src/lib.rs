pub const IN_FILE: u32 = include!(concat!(env!("OUT_DIR"), "/number.rs"));
