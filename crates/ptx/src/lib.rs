//! Reads PTX and a launch into a scopewise program.

#[allow(dead_code)]
mod arith;

use scopewise_program::{InputError, Program};

/// A parsed PTX file.
#[derive(Clone, Debug)]
pub struct Module {}

/// The value of one kernel parameter, as `--arg` gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Arg {}

impl std::str::FromStr for Arg {
    type Err = InputError;

    fn from_str(_: &str) -> Result<Arg, InputError> {
        Err(InputError::new("arguments cannot be read yet"))
    }
}

/// Which kernel to launch, and how. The default is one block of one thread.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LaunchOptions {
    /// The kernel's name, mangled or not. Needed only if there are several.
    pub kernel: Option<String>,
    /// Blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads of a block in each dimension.
    pub block: [u32; 3],
    /// One for each parameter; or none, and then each pointer-sized parameter is its own zeroed buffer of any size.
    pub args: Vec<Arg>,
    /// The bytes of dynamic shared memory; by default as many as the hardware allows.
    pub shared: Option<u64>,
}

impl Default for LaunchOptions {
    fn default() -> Self {
        Self { kernel: None, grid: [1; 3], block: [1; 3], args: Vec::new(), shared: None }
    }
}

/// A kernel with its launch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launched {
    /// What to search.
    pub program: Program,
    /// What was made up where the options were silent, each as a clause in lower case.
    pub assumptions: Vec<String>,
}

impl Module {
    /// Reads the text of a PTX file.
    pub fn parse(_text: &str) -> Result<Module, InputError> {
        Err(InputError::new("PTX cannot be read yet"))
    }

    /// Lowers one kernel, and lays out its memory and threads.
    pub fn launch(&self, _options: &LaunchOptions) -> Result<Launched, InputError> {
        Err(InputError::new("PTX cannot be read yet"))
    }
}
