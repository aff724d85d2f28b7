//! Where in the source an instruction comes from.

use super::{Handle, Value, copy_text};
use std::path::PathBuf;

pub struct Line {
    /// What `file` is relative to, if it is.
    pub folder: PathBuf,
    pub file: PathBuf,
    pub number: u32,
}

impl Value {
    /// An instruction's line, and then that of each call by which it was inlined. None without debug information.
    pub fn lines(self) -> Vec<Line> {
        let present = |handle: Handle| (!handle.is_null()).then_some(handle);
        let first = present(llvm!(LLVMInstructionGetDebugLoc(self.0)));
        let locations = std::iter::successors(first, |&location| present(llvm!(LLVMDILocationGetInlinedAt(location))));
        let line = |location: Handle| {
            let file = present(llvm!(LLVMDIScopeGetFile(llvm!(LLVMDILocationGetScope(location)))))?;
            let (mut folder_len, mut name_len) = (0, 0);
            let folder = llvm!(LLVMDIFileGetDirectory(file, &mut folder_len));
            let name = llvm!(LLVMDIFileGetFilename(file, &mut name_len));
            let [folder, file] =
                [(folder, folder_len), (name, name_len)].map(|(text, len)| copy_text(text.cast(), len as usize).into());
            Some(Line { folder, file, number: llvm!(LLVMDILocationGetLine(location)) })
        };
        locations.filter_map(line).collect()
    }
}
