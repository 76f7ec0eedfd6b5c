//! Reads PTX and a launch into a scopewise program.

mod arg;
mod arith;
mod device;
mod element;
mod launch;
mod layout;
mod lower;
mod names;
mod params;
mod syntax;

pub use arg::Arg;
pub use device::{DeviceBuffer, DeviceLaunch, DeviceVariable};
pub use element::Element;

use scopewise_program::{InputError, Program};

/// A parsed PTX file.
#[derive(Debug)]
pub struct Module(syntax::Unit);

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
    pub fn parse(text: &str) -> Result<Module, InputError> {
        syntax::parse(text).map(Module)
    }

    /// Whether it has a function or a variable of this name, as written.
    pub fn declares(&self, name: &str) -> bool {
        self.0.symbols.iter().any(|symbol| *symbol.name == *name)
    }

    /// Lowers one kernel, and lays out its memory and threads.
    pub fn launch(&self, options: &LaunchOptions) -> Result<Launched, InputError> {
        let mut builder = launch::Builder::new(&self.0);
        builder.add(options)?;
        Ok(builder.finish())
    }
}
