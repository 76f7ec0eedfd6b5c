//! The values that describe a launch.

/// The size of a grid, a cluster or a block: a `u32`, or an array of two or three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim3(pub(super) [u32; 3]);

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Dim3([x, 1, 1])
    }
}

impl From<[u32; 2]> for Dim3 {
    fn from([x, y]: [u32; 2]) -> Self {
        Dim3([x, y, 1])
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from(size: [u32; 3]) -> Self {
        Dim3(size)
    }
}

/// A parameter's value: an integer, a float, a `bool`, or any form of `--arg` as text, such as `"buf:i32:64=iota"`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arg(pub(super) String);

macro_rules! arg_from {
    ($format:literal: $($type:ty),*) => {$(
        impl From<$type> for Arg {
            fn from(value: $type) -> Self {
                Arg(format!($format, value))
            }
        }
    )*};
}

arg_from!("{}": &str, String, &String, bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
// This keeps the point of `2.0`, without which a `.b32` parameter would get the integer.
arg_from!("{:?}": f32, f64);
