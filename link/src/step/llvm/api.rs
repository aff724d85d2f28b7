//! The functions of LLVM's C API that the step uses, looked up at run time.

use libloading::Library;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::sync::OnceLock;

pub type Handle = *mut c_void;
type Text = *const c_char;

static API: OnceLock<Api> = OnceLock::new();

pub fn load(path: &Path) -> Result<(), String> {
    if API.get().is_none() {
        // The library finds those that it needs by its real place.
        let path = path.canonicalize().map_err(|error| error.to_string())?;
        // SAFETY: this is rustc's own LLVM, or the one that the user named.
        let api = unsafe { Library::new(path) }.and_then(Api::new).map_err(|error| format!("{error:?}"))?;
        API.get_or_init(|| api);
    }
    Ok(())
}

pub fn get() -> &'static Api {
    API.get().expect("LLVM is loaded first")
}

macro_rules! api {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            pub library: Library,
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Api {
            fn new(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of LLVM's headers, and the library is never unloaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* library }) }
            }
        }
    };
}

api! {
    LLVMGetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    LLVMParseCommandLineOptions(c_int, *const Text, Text);
    LLVMInstallFatalErrorHandler(extern "C" fn(Text));
    LLVMGetTargetFromTriple(Text, *mut Handle, *mut Text) -> c_int;
    LLVMCreateTargetMachine(Handle, Text, Text, Text, c_int, c_int, c_int) -> Handle;
    LLVMDisposeTargetMachine(Handle);
    LLVMSetTargetMachineAsmVerbosity(Handle, c_int);
    LLVMCreateTargetDataLayout(Handle) -> Handle;
    LLVMDisposeTargetData(Handle);
    LLVMTargetMachineEmitToMemoryBuffer(Handle, Handle, c_int, *mut Text, *mut Handle) -> c_int;
    LLVMCreatePassBuilderOptions() -> Handle;
    LLVMDisposePassBuilderOptions(Handle);
    LLVMRunPasses(Handle, Text, Handle, Handle) -> Handle;
    LLVMRunPassesOnFunction(Handle, Text, Handle, Handle) -> Handle;
    LLVMGetErrorMessage(Handle) -> Text;
    LLVMCreateFunctionPassManagerForModule(Handle) -> Handle;
    LLVMRunFunctionPassManager(Handle, Handle) -> c_int;
    LLVMDisposePassManager(Handle);

    LLVMContextCreate() -> Handle;
    LLVMContextDispose(Handle);
    LLVMContextSetDiscardValueNames(Handle, c_int);
    LLVMContextSetDiagnosticHandler(Handle, extern "C" fn(Handle, *mut c_void), *mut c_void);
    LLVMGetDiagInfoSeverity(Handle) -> c_int;
    LLVMGetDiagInfoDescription(Handle) -> Text;
    LLVMCreateMemoryBufferWithMemoryRange(*const u8, usize, Text, c_int) -> Handle;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, Text) -> Handle;
    LLVMGetBufferStart(Handle) -> *const u8;
    LLVMGetBufferSize(Handle) -> usize;
    LLVMDisposeMemoryBuffer(Handle);

    LLVMModuleCreateWithNameInContext(Text, Handle) -> Handle;
    LLVMGetBitcodeModuleInContext2(Handle, Handle, *mut Handle) -> c_int;
    LLVMParseIRInContext(Handle, Handle, *mut Handle, *mut Text) -> c_int;
    LLVMWriteBitcodeToMemoryBuffer(Handle) -> Handle;
    LLVMPrintModuleToString(Handle) -> Text;
    LLVMVerifyModule(Handle, c_int, *mut Text) -> c_int;
    LLVMLinkModules2(Handle, Handle) -> c_int;
    LLVMCloneModule(Handle) -> Handle;
    LLVMDisposeModule(Handle);
    LLVMStripModuleDebugInfo(Handle) -> c_int;
    LLVMSetModuleInlineAsm2(Handle, Text, usize);
    LLVMSetTarget(Handle, Text);
    LLVMSetModuleDataLayout(Handle, Handle);
    LLVMGetFirstFunction(Handle) -> Handle;
    LLVMGetNextFunction(Handle) -> Handle;
    LLVMGetNamedFunction(Handle, Text) -> Handle;
    LLVMAddFunction(Handle, Text, Handle) -> Handle;
    LLVMGetFirstGlobal(Handle) -> Handle;
    LLVMGetNextGlobal(Handle) -> Handle;
    LLVMGetNamedGlobal(Handle, Text) -> Handle;
    LLVMAddGlobal(Handle, Handle, Text) -> Handle;
    LLVMDeleteGlobal(Handle);
    LLVMGetFirstGlobalAlias(Handle) -> Handle;
    LLVMGetNextGlobalAlias(Handle) -> Handle;
    LLVMGetNamedGlobalAlias(Handle, *const u8, usize) -> Handle;

    LLVMIsAArgument(Handle) -> Handle;
    LLVMIsAFunction(Handle) -> Handle;
    LLVMIsAGlobalValue(Handle) -> Handle;
    LLVMIsAGlobalObject(Handle) -> Handle;
    LLVMIsAGlobalVariable(Handle) -> Handle;
    LLVMIsAInstruction(Handle) -> Handle;
    LLVMIsAInlineAsm(Handle) -> Handle;
    LLVMIsAConstantExpr(Handle) -> Handle;
    LLVMIsAConstantInt(Handle) -> Handle;
    LLVMIsAConstantDataArray(Handle) -> Handle;
    LLVMIsAConstant(Handle) -> Handle;
    LLVMIsAUser(Handle) -> Handle;
    LLVMTypeOf(Handle) -> Handle;
    LLVMGetValueName2(Handle, *mut usize) -> *const u8;
    LLVMSetValueName2(Handle, *const u8, usize);
    LLVMReplaceAllUsesWith(Handle, Handle);
    LLVMGetFirstUse(Handle) -> Handle;
    LLVMGetNextUse(Handle) -> Handle;
    LLVMGetUser(Handle) -> Handle;
    LLVMGetNumOperands(Handle) -> c_int;
    LLVMGetOperand(Handle, c_uint) -> Handle;
    LLVMSetOperand(Handle, c_uint, Handle);

    LLVMIsDeclaration(Handle) -> c_int;
    LLVMGlobalGetValueType(Handle) -> Handle;
    LLVMPrintValueToString(Handle) -> Text;
    LLVMGetLinkage(Handle) -> c_int;
    LLVMSetLinkage(Handle, c_int);
    LLVMGetVisibility(Handle) -> c_int;
    LLVMSetVisibility(Handle, c_int);
    LLVMSetComdat(Handle, Handle);
    LLVMSetSection(Handle, Text);
    LLVMIsGlobalConstant(Handle) -> c_int;
    LLVMSetGlobalConstant(Handle, c_int);
    LLVMIsThreadLocal(Handle) -> c_int;
    LLVMSetExternallyInitialized(Handle, c_int);
    LLVMGetInitializer(Handle) -> Handle;
    LLVMSetInitializer(Handle, Handle);
    LLVMSetFunctionCallConv(Handle, c_uint);
    LLVMGetFunctionCallConv(Handle) -> c_uint;
    LLVMSetInstructionCallConv(Handle, c_uint);
    LLVMSetPersonalityFn(Handle, Handle);
    LLVMGetParam(Handle, c_uint) -> Handle;

    LLVMGetEnumAttributeKindForName(*const u8, usize) -> c_uint;
    LLVMCreateEnumAttribute(Handle, c_uint, u64) -> Handle;
    LLVMCreateTypeAttribute(Handle, c_uint, Handle) -> Handle;
    LLVMCreateStringAttribute(Handle, *const u8, c_uint, *const u8, c_uint) -> Handle;
    LLVMAddAttributeAtIndex(Handle, c_uint, Handle);
    LLVMGetEnumAttributeAtIndex(Handle, c_uint, c_uint) -> Handle;
    LLVMRemoveEnumAttributeAtIndex(Handle, c_uint, c_uint);
    LLVMRemoveStringAttributeAtIndex(Handle, c_uint, *const u8, c_uint);
    LLVMAddCallSiteAttribute(Handle, c_uint, Handle);
    LLVMGetCallSiteEnumAttribute(Handle, c_uint, c_uint) -> Handle;
    LLVMGetEnumAttributeValue(Handle) -> u64;
    LLVMRemoveCallSiteEnumAttribute(Handle, c_uint, c_uint);

    LLVMGetMDKindIDInContext(Handle, *const u8, c_uint) -> c_uint;
    LLVMAddNamedMetadataOperand(Handle, Text, Handle);
    LLVMGetMetadata(Handle, c_uint) -> Handle;
    LLVMSetMetadata(Handle, c_uint, Handle);
    LLVMMDStringInContext2(Handle, *const u8, usize) -> Handle;
    LLVMMDNodeInContext2(Handle, *const Handle, usize) -> Handle;
    LLVMTemporaryMDNode(Handle, *const Handle, usize) -> Handle;
    LLVMMetadataReplaceAllUsesWith(Handle, Handle);
    LLVMInstructionGetDebugLoc(Handle) -> Handle;
    LLVMDILocationGetInlinedAt(Handle) -> Handle;
    LLVMDILocationGetLine(Handle) -> c_uint;
    LLVMDILocationGetScope(Handle) -> Handle;
    LLVMDIScopeGetFile(Handle) -> Handle;
    LLVMDIFileGetDirectory(Handle, *mut c_uint) -> Text;
    LLVMDIFileGetFilename(Handle, *mut c_uint) -> Text;
    LLVMMetadataAsValue(Handle, Handle) -> Handle;
    LLVMValueAsMetadata(Handle) -> Handle;

    LLVMGetFirstBasicBlock(Handle) -> Handle;
    LLVMGetNextBasicBlock(Handle) -> Handle;
    LLVMAppendBasicBlockInContext(Handle, Handle, Text) -> Handle;
    LLVMInsertBasicBlockInContext(Handle, Handle, Text) -> Handle;
    LLVMDeleteBasicBlock(Handle);
    LLVMGetBasicBlockParent(Handle) -> Handle;
    LLVMGetBasicBlockTerminator(Handle) -> Handle;
    LLVMGetFirstInstruction(Handle) -> Handle;
    LLVMGetNextInstruction(Handle) -> Handle;
    LLVMGetInstructionParent(Handle) -> Handle;
    LLVMGetInstructionOpcode(Handle) -> c_int;
    LLVMGetConstOpcode(Handle) -> c_int;
    LLVMInstructionEraseFromParent(Handle);
    LLVMInstructionRemoveFromParent(Handle);
    LLVMInstructionClone(Handle) -> Handle;
    LLVMGetNumSuccessors(Handle) -> c_uint;
    LLVMGetSuccessor(Handle, c_uint) -> Handle;
    LLVMSetSuccessor(Handle, c_uint, Handle);
    LLVMAddIncoming(Handle, *const Handle, *const Handle, c_uint);
    LLVMGetIncomingBlock(Handle, c_uint) -> Handle;
    LLVMGetGEPSourceElementType(Handle) -> Handle;
    LLVMGetAllocatedType(Handle) -> Handle;
    LLVMGetGlobalParent(Handle) -> Handle;
    LLVMGetModuleDataLayout(Handle) -> Handle;
    LLVMABISizeOfType(Handle, Handle) -> u64;
    LLVMOffsetOfElement(Handle, Handle, c_uint) -> u64;
    LLVMStructGetTypeAtIndex(Handle, c_uint) -> Handle;
    LLVMGetCondition(Handle) -> Handle;
    LLVMSetCondition(Handle, Handle);
    LLVMGetCalledValue(Handle) -> Handle;
    LLVMGetNumArgOperands(Handle) -> c_uint;
    LLVMGetInlineAsm(Handle, *const u8, usize, *const u8, usize, c_int, c_int, c_int, c_int) -> Handle;
    LLVMGetInlineAsmConstraintString(Handle, *mut usize) -> *const u8;
    LLVMGetInlineAsmFunctionType(Handle) -> Handle;
    LLVMGetInlineAsmAsmString(Handle, *mut usize) -> *const u8;
    LLVMGetNSW(Handle) -> c_int;
    LLVMGetNUW(Handle) -> c_int;
    LLVMGEPGetNoWrapFlags(Handle) -> c_uint;
    LLVMGetICmpPredicate(Handle) -> c_int;
    LLVMGetFCmpPredicate(Handle) -> c_int;
    LLVMSetNSW(Handle, c_int);
    LLVMGetAlignment(Handle) -> c_uint;
    LLVMGetVolatile(Handle) -> c_int;
    LLVMSetVolatile(Handle, c_int);
    LLVMGetOrdering(Handle) -> c_int;
    LLVMSetOrdering(Handle, c_int);

    LLVMGetTypeKind(Handle) -> c_int;
    LLVMGetTypeContext(Handle) -> Handle;
    LLVMGetIntTypeWidth(Handle) -> c_uint;
    LLVMVectorType(Handle, c_uint) -> Handle;
    LLVMGetVectorSize(Handle) -> c_uint;
    LLVMGetElementType(Handle) -> Handle;
    LLVMVoidTypeInContext(Handle) -> Handle;
    LLVMFloatTypeInContext(Handle) -> Handle;
    LLVMBFloatTypeInContext(Handle) -> Handle;
    LLVMIntTypeInContext(Handle, c_uint) -> Handle;
    LLVMPointerTypeInContext(Handle, c_uint) -> Handle;
    LLVMArrayType2(Handle, u64) -> Handle;
    LLVMFunctionType(Handle, *const Handle, c_uint, c_int) -> Handle;
    LLVMConstInt(Handle, u64, c_int) -> Handle;
    LLVMConstArray2(Handle, *const Handle, u64) -> Handle;
    LLVMGetUndef(Handle) -> Handle;
    LLVMIsUndef(Handle) -> c_int;
    LLVMIsNull(Handle) -> c_int;
    LLVMConstNull(Handle) -> Handle;
    LLVMConstIntToPtr(Handle, Handle) -> Handle;
    LLVMConstIntGetZExtValue(Handle) -> u64;
    LLVMConstStringInContext2(Handle, *const u8, usize, c_int) -> Handle;
    LLVMIsConstantString(Handle) -> c_int;
    LLVMGetAsString(Handle, *mut usize) -> *const u8;

    LLVMCreateBuilderInContext(Handle) -> Handle;
    LLVMDisposeBuilder(Handle);
    LLVMPositionBuilderAtEnd(Handle, Handle);
    LLVMPositionBuilderBefore(Handle, Handle);
    LLVMInsertIntoBuilder(Handle, Handle);
    LLVMBuildCall2(Handle, Handle, Handle, *const Handle, c_uint, Text) -> Handle;
    LLVMBuildInBoundsGEP2(Handle, Handle, Handle, *const Handle, c_uint, Text) -> Handle;
    LLVMBuildAlloca(Handle, Handle, Text) -> Handle;
    LLVMBuildLoad2(Handle, Handle, Handle, Text) -> Handle;
    LLVMBuildStore(Handle, Handle, Handle) -> Handle;
    LLVMSetAlignment(Handle, c_uint);
    LLVMBuildRet(Handle, Handle) -> Handle;
    LLVMBuildBr(Handle, Handle) -> Handle;
    LLVMBuildCondBr(Handle, Handle, Handle, Handle) -> Handle;
    LLVMBuildPhi(Handle, Handle, Text) -> Handle;
    LLVMBuildSelect(Handle, Handle, Handle, Handle, Text) -> Handle;
    LLVMBuildICmp(Handle, c_int, Handle, Handle, Text) -> Handle;
    LLVMBuildBinOp(Handle, c_int, Handle, Handle, Text) -> Handle;
    LLVMBuildExtractElement(Handle, Handle, Handle, Text) -> Handle;
    LLVMBuildInsertElement(Handle, Handle, Handle, Handle, Text) -> Handle;
    LLVMBuildInsertValue(Handle, Handle, Handle, c_uint, Text) -> Handle;
    LLVMBuildRetVoid(Handle) -> Handle;
    LLVMBuildUnreachable(Handle) -> Handle;
    LLVMBuildFreeze(Handle, Handle, Text) -> Handle;
    LLVMBuildSwitch(Handle, Handle, Handle, c_uint) -> Handle;
    LLVMAddCase(Handle, Handle, Handle);
    LLVMBuildBitCast(Handle, Handle, Handle, Text) -> Handle;
    LLVMBuildFPTrunc(Handle, Handle, Handle, Text) -> Handle;
    LLVMBuildCast(Handle, c_int, Handle, Handle, Text) -> Handle;
}
