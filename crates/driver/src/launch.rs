//! The shape and the parameters of a launch.

use crate::api::{Handle, LaunchAttribute, LaunchConfig};

/// `CU_LAUNCH_ATTRIBUTE_COOPERATIVE` and `CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION`.
const COOPERATIVE: u32 = 2;
const CLUSTER_DIMENSION: u32 = 4;

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads of a block in each dimension.
    pub block: [u32; 3],
    /// Blocks of a cluster in each dimension, unless the kernel fixes them itself or has none.
    pub cluster: Option<[u32; 3]>,
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// Whether all blocks must be resident at once. A grid too large for that is then an error.
    pub cooperative: bool,
}

impl Launch {
    /// A plain launch.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Launch {
        Launch { grid, block, cluster: None, shared_bytes: 0, cooperative: false }
    }

    /// Calls `call` with this launch in the driver's form, whose attributes are valid until it returns.
    pub(crate) fn with_config<T>(&self, stream: Handle, call: impl FnOnce(&LaunchConfig) -> T) -> T {
        let attribute = |id, words: &[u32]| {
            let mut value = [0; 16];
            value[..words.len()].copy_from_slice(words);
            LaunchAttribute { id, padding: 0, value }
        };
        let cooperative = self.cooperative.then(|| attribute(COOPERATIVE, &[1]));
        let cluster = self.cluster.map(|cluster| attribute(CLUSTER_DIMENSION, &cluster));
        let attributes: Vec<_> = cooperative.into_iter().chain(cluster).collect();
        call(&LaunchConfig {
            grid: self.grid,
            block: self.block,
            shared_bytes: self.shared_bytes,
            stream,
            attributes: if attributes.is_empty() { std::ptr::null() } else { attributes.as_ptr() },
            attribute_count: attributes.len() as u32,
        })
    }
}

/// A kernel's parameters in order, each at the next multiple of its alignment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Params(pub(crate) Vec<u8>);

impl Params {
    /// No parameters.
    pub fn new() -> Params {
        Params::default()
    }

    /// Adds a 32-bit parameter.
    pub fn u32(self, value: u32) -> Params {
        self.bytes(&value.to_le_bytes(), 4)
    }

    /// Adds a 64-bit parameter, such as an address.
    pub fn u64(self, value: u64) -> Params {
        self.bytes(&value.to_le_bytes(), 8)
    }

    /// Adds any parameter.
    pub fn bytes(mut self, bytes: &[u8], alignment: usize) -> Params {
        self.0.resize(self.0.len().next_multiple_of(alignment.max(1)), 0);
        self.0.extend(bytes);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_aligned() {
        let params = Params::new().bytes(&[1], 1).u32(2).bytes(&[3, 4], 2).u64(5);
        assert_eq!(params.0, [1, 0, 0, 0, 2, 0, 0, 0, 3, 4, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 0]);
    }
}
