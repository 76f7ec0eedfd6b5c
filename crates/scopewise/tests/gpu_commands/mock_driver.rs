//! A stand-in for `libcuda.so.1`, which the tests build with rustc. It has two GPUs and does all work at once, on the
//! CPU. It ignores PTX: what a kernel does depends on its name, and its first parameter is an `int *`.
//!
//! `MOCK_INIT` is the status of `cuInit`, and with `MOCK_OLD` the driver knows nothing of partial atomics.

#![allow(non_snake_case, unsafe_op_in_unsafe_fn)]

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::{env, fs, process, ptr, slice, thread};

const NOT_READY: i32 = 600;

/// What streams answer, for good once it is not 0.
static STATUS: AtomicI32 = AtomicI32::new(0);
static LAUNCHES: AtomicI32 = AtomicI32::new(0);
static NON_PORTABLE: AtomicI32 = AtomicI32::new(0);
static REQUIRED_CLUSTER: AtomicI32 = AtomicI32::new(1);
/// Every module's one variable.
static VARIABLE: AtomicI32 = AtomicI32::new(40);

macro_rules! export {
    ($($name:ident($($parameter:tt: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> i32 $body
    )*};
}

unsafe fn answer<T>(to: *mut T, value: T) -> i32 {
    to.write(value);
    0
}

unsafe fn copy(to: *mut u8, from: *const u8, bytes: usize) -> i32 {
    ptr::copy(from, to, bytes);
    0
}

fn allocate(bytes: usize) -> *mut u8 {
    vec![0xdead_u128; bytes.div_ceil(16)].leak().as_mut_ptr().cast()
}

fn is_old() -> bool {
    env::var_os("MOCK_OLD").is_some()
}

export! {
    cuInit() { env::var("MOCK_INIT").map_or(0, |status| status.parse().unwrap()) }
    cuDriverGetVersion(version: *mut i32) { answer(version, 12040) }
    cuGetErrorName(_: i32, name: *mut *const c_char) { answer(name, c"CUDA_ERROR_MOCK".as_ptr()) }
    cuGetErrorString(_: i32, text: *mut *const c_char) { answer(text, c"it went wrong".as_ptr()) }
    cuDeviceGetCount(count: *mut i32) { answer(count, 2) }
    cuDeviceGet(device: *mut i32, ordinal: i32) { answer(device, 10 + ordinal) }
    cuDeviceGetName(name: *mut u8) { copy(name, c"Mock \"GPU\"".as_ptr().cast(), 11) }
    cuDeviceGetAttribute(value: *mut i32, attribute: u32, device: i32) {
        match attribute {
            147 if is_old() => 1,
            147 => answer(value, (device == 11).into()),
            86 => answer(value, (device == 10).into()),
            75 => answer(value, 9),
            97 => answer(value, 100_000),
            _ => answer(value, 0),
        }
    }
    cuDeviceGetP2PAttribute(value: *mut i32, attribute: u32, from: i32, to: i32) {
        match attribute {
            _ if from == to => 101,
            5 if is_old() => 1,
            5 => answer(value, (from == 11).into()),
            3 => answer(value, (from == 10).into()),
            _ => answer(value, 1),
        }
    }
    cuDeviceGetHostAtomicCapabilities(mask: *mut u32, operation: *const u32) {
        answer(mask, if *operation == 0 { 0b001_1011 } else { 0 })
    }
    cuDeviceGetP2PAtomicCapabilities(mask: *mut u32, operation: *const u32) {
        answer(mask, if *operation == 9 { 0b110_0100 } else { 0 })
    }
    cuDevicePrimaryCtxRetain(context: *mut usize) { answer(context, 1) }
    cuCtxSetCurrent() { 0 }
    cuModuleLoadDataEx(module: *mut usize, ptx: *const c_char, _: u32, _: usize, values: *const *mut u8) {
        let ptx = CStr::from_ptr(ptx).to_string_lossy();
        if ptx.contains("frobnicate") || !ptx.is_ascii() || ptx.contains(r#"\""#) {
            let log = b"ptxas application ptx input, line 7; error   : Not a name of any known instruction\n";
            copy(*values, log.as_ptr(), log.len());
            return 218;
        } else if ptx.contains(".version 99.0") {
            let log = b"ptxas application ptx input, line 1; fatal   : Unsupported .version 99.0\n";
            copy(*values, log.as_ptr(), log.len());
            return 222;
        }
        REQUIRED_CLUSTER.fetch_max(if ptx.contains(".reqnctapercluster 16") { 16 } else { 1 }, Relaxed);
        answer(module, 1)
    }
    cuModuleGetFunction(function: *mut *const String, _: usize, name: *const c_char) {
        answer(function, Box::into_raw(Box::new(CStr::from_ptr(name).to_string_lossy().into_owned())))
    }
    cuModuleGetGlobal_v2(address: *mut *mut i32, bytes: *mut usize) {
        answer(address, VARIABLE.as_ptr()) | answer(bytes, 4)
    }
    cuFuncGetAttribute(value: *mut i32, attribute: u32) {
        match attribute {
            11 => answer(value, REQUIRED_CLUSTER.load(Relaxed)),
            12 | 13 => answer(value, 1),
            _ => answer(value, 1000),
        }
    }
    cuFuncSetAttribute(_: usize, attribute: u32, value: i32) {
        if attribute == 14 {
            NON_PORTABLE.store(value, Relaxed);
        }
        0
    }
    cuMemAlloc_v2(address: *mut *mut u8, bytes: usize) { answer(address, allocate(bytes)) }
    cuMemHostAlloc(address: *mut *mut u8, bytes: usize) { answer(address, allocate(bytes)) }
    cuMemHostGetDevicePointer_v2(address: *mut usize, host: usize) { answer(address, host) }
    cuMemcpyHtoDAsync_v2(to: *mut u8, from: *const u8, bytes: usize) { copy(to, from, bytes) }
    cuMemcpyDtoHAsync_v2(to: *mut u8, from: *const u8, bytes: usize) { copy(to, from, bytes) }
    cuMemsetD8Async(to: *mut u8, byte: u8, bytes: usize) {
        to.write_bytes(byte, bytes);
        0
    }
    cuStreamCreate(stream: *mut usize) { answer(stream, 1) }
    cuStreamQuery() { STATUS.load(Relaxed) }
    cuStreamSynchronize() { STATUS.load(Relaxed) }
    cuLaunchKernelEx(config: *const [u32; 7], function: *const String, _: usize, extra: *const *const usize) {
        match (*function).as_str() {
            _ if STATUS.load(Relaxed) != 0 => {}
            "scopewise_collect" => collect((*config)[0] as usize, *(*extra.add(1)).cast()),
            "too_big" => return 701,
            "clusters" => {
                // The one attribute is the cluster's size, whose value starts 8 bytes in.
                let attribute = *config.cast::<*const i32>().add(5);
                let blocks = if attribute.is_null() { REQUIRED_CLUSTER.load(Relaxed) } else { *attribute.add(2) };
                if blocks > 8 && NON_PORTABLE.load(Relaxed) == 0 {
                    return 912;
                }
                *(**extra.add(1) as *mut i32) = blocks;
            }
            name => kernel(name, **extra.add(1) as *mut i32, (*config)[6]),
        }
        0
    }
}

unsafe fn kernel(name: &str, out: *mut i32, shared_bytes: u32) {
    let launch = LAUNCHES.fetch_add(1, Relaxed) + 1;
    match (name, launch) {
        ("adds", _) => {
            *out.add(9) += if launch % 3 == 0 { 2 } else { 1 };
            VARIABLE.fetch_add(2, Relaxed);
            println!("what printf prints");
        }
        ("measures", _) => *out = shared_bytes as i32,
        ("overflows", _) => *out.add(1 << 18) = 1,
        ("asserts", 5) => {
            eprintln!("k.cu:2: void asserts(int *): block: [0,0,0], thread: [3,0,0] Assertion `x < 3` failed.");
            STATUS.store(710, Relaxed);
        }
        ("traps", _) => STATUS.store(719, Relaxed),
        ("misaligns", _) => STATUS.store(716, Relaxed),
        ("leaks", _) => STATUS.store(721, Relaxed),
        ("crashes", _) => process::abort(),
        ("hangs", 1) => {
            fs::write("worker.new", process::id().to_string())
                .and_then(|()| fs::rename("worker.new", "worker"))
                .unwrap();
            STATUS.store(NOT_READY, Relaxed);
        }
        ("blocks", _) => loop {
            thread::park();
        },
        _ => {}
    }
}

/// What `collect.ptx` does, with another hash.
unsafe fn collect(blocks: usize, [pieces, initial, snapshot, hash, finished, launch]: [usize; 6]) {
    *(finished as *mut usize) = launch;
    for &[low, high, offset, bytes] in slice::from_raw_parts(pieces as *const [u32; 4], blocks) {
        let (offset, bytes) = (offset as usize, bytes as usize);
        if bytes == 0 {
            continue;
        }
        let live = slice::from_raw_parts_mut((low as usize | (high as usize) << 32) as *mut u8, bytes);
        let before = slice::from_raw_parts((initial + offset) as *const u8, bytes);
        copy((snapshot + offset) as *mut u8, live.as_ptr(), bytes);
        if live != before {
            let mix = |sum: u64, &byte: &u8| sum.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte);
            *(hash as *mut u64) ^= live.iter().fold(offset as u64 + 1, mix);
            live.copy_from_slice(before);
        }
    }
}
