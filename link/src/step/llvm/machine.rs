//! A target machine, which optimises modules and writes their code.

use super::{Handle, Module, api, c_string, copy_message, take_buffer};
use crate::step::error::{Error, Result};
use std::ffi::{CString, c_char};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

/// Sets LLVM's options for the whole process. `on_fatal` gets the message of an error that LLVM cannot return,
/// or of a crash.
pub fn start(options: &[&str], on_fatal: fn(String) -> !) {
    static ON_FATAL: OnceLock<fn(String) -> !> = OnceLock::new();
    extern "C" fn fatal(message: *const c_char) {
        ON_FATAL.wait()(copy_message(message))
    }
    extern "C" fn crashed(signal: i32) {
        // The message needs the allocator, which the crash may have left locked.
        alarm(10);
        ON_FATAL.wait()(format!("it crashed with signal {signal}"))
    }
    unsafe extern "C" {
        safe fn alarm(seconds: u32) -> u32;
        safe fn signal(signal: i32, handler: extern "C" fn(i32)) -> usize;
    }
    /// SIGILL, SIGTRAP, SIGABRT and SIGSEGV.
    const CRASHES: [i32; 4] = [4, 5, 6, 11];
    ON_FATAL.get_or_init(|| {
        let options: Vec<_> = ["warpline-link"].iter().chain(options).map(|option| c_string(option)).collect();
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        llvm!(LLVMParseCommandLineOptions(pointers.len() as i32, pointers.as_ptr(), c"".as_ptr()));
        llvm!(LLVMInstallFatalErrorHandler(fatal));
        llvm!(LLVMInitializeNVPTXTargetInfo());
        llvm!(LLVMInitializeNVPTXTarget());
        llvm!(LLVMInitializeNVPTXTargetMC());
        llvm!(LLVMInitializeNVPTXAsmPrinter());
        on_fatal
    });
    for crash in CRASHES {
        signal(crash, crashed);
    }
}

#[derive(Clone, Copy)]
pub enum Output {
    Assembly = 0,
    Object = 1,
}

/// The kinds of CPU for which a program with kernels can be linked.
#[derive(Clone, Copy)]
pub enum Cpu {
    X86_64,
    Aarch64,
}

impl Cpu {
    /// The kind that runs the step. In a cross-compilation the program is linked for the other.
    pub const OWN: Self = if cfg!(target_arch = "aarch64") { Self::Aarch64 } else { Self::X86_64 };
}

pub struct Machine {
    handle: Handle,
    triple: CString,
}

impl Machine {
    /// A GPU of this compute capability, written for in this version of PTX. Both are ten times the usual number.
    pub fn gpu(architecture: u32, ptx_version: u32) -> Result<Self> {
        Self::new("nvptx64-nvidia-cuda", &format!("sm_{architecture}"), &format!("+ptx{ptx_version}"))
    }

    pub fn cpu(cpu: Cpu) -> Result<Self> {
        let (target, triple) = match cpu {
            Cpu::X86_64 => ("X86", "x86_64-unknown-linux-gnu"),
            Cpu::Aarch64 => ("AArch64", "aarch64-unknown-linux-gnu"),
        };
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"] {
            // SAFETY: each target has these four functions, which take and return nothing.
            unsafe {
                let initialize =
                    api::get().library.get::<unsafe extern "C" fn()>(format!("LLVMInitialize{target}{part}"));
                initialize.map_err(|error| Error::Llvm(error.to_string()))?();
            }
        }
        Self::new(triple, "", "")
    }

    fn new(triple: &str, cpu: &str, features: &str) -> Result<Self> {
        const AGGRESSIVE: i32 = 3;
        let [triple, cpu, features] = [triple, cpu, features].map(c_string);
        let (mut target, mut message) = (null_mut(), null());
        if llvm!(LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message)) != 0 {
            return Err(Error::Llvm(copy_message(message)));
        }
        let handle =
            llvm!(LLVMCreateTargetMachine(target, triple.as_ptr(), cpu.as_ptr(), features.as_ptr(), AGGRESSIVE, 0, 0));
        llvm!(LLVMSetTargetMachineAsmVerbosity(handle, 0));
        Ok(Self { handle, triple })
    }

    /// Makes this machine the target of `module`.
    pub fn adopt(&self, module: &Module) {
        let layout = llvm!(LLVMCreateTargetDataLayout(self.handle));
        llvm!(LLVMSetTarget(module.handle, self.triple.as_ptr()));
        llvm!(LLVMSetModuleDataLayout(module.handle, layout));
        llvm!(LLVMDisposeTargetData(layout));
    }

    /// [`Module::run`], with this machine's costs and address spaces.
    pub fn run(&self, module: &Module, passes: &str) -> Result<()> {
        module.run_for(self.handle, None, passes)
    }

    /// The same for one of the module's functions.
    pub fn run_on(&self, module: &Module, function: super::Value, passes: &str) -> Result<()> {
        module.run_for(self.handle, Some(function), passes)
    }

    pub fn emit(&self, module: &Module, output: Output) -> Result<Vec<u8>> {
        let (mut buffer, mut message) = (null_mut(), null());
        match llvm!(LLVMTargetMachineEmitToMemoryBuffer(
            self.handle,
            module.handle,
            output as i32,
            &mut message,
            &mut buffer
        )) {
            0 => module.context.check(0).and(Ok(take_buffer(buffer))),
            _ => Err(Error::Llvm(copy_message(message))),
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        llvm!(LLVMDisposeTargetMachine(self.handle));
    }
}
