//! What a platform file holds. Keys are the names of the vendor's attributes, in lower case.
//!
//! Stored files stay valid because the format only grows: by optional keys, by vendors, and by further forms of a
//! value. A key never changes its meaning within one format version.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The value of the `format` key.
pub(crate) const VERSION: i64 = 1;

/// A machine: its GPUs and the links between them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Platform {
    format: i64,
    /// Whose rules apply.
    pub vendor: Vendor,
    /// What to call it.
    pub name: Option<String>,
    /// The version of the driver that described it. No rule depends on this.
    pub driver: Option<String>,
    /// The GPUs, numbered from 0.
    #[serde(rename = "gpu", default)]
    pub gpus: Vec<Gpu>,
    /// The links between them, one for each direction.
    #[serde(rename = "peer", default, skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<Peer>,
}

/// The maker of a platform's GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Vendor {
    /// NVIDIA.
    Nvidia,
}

/// One GPU and its link to the host. `None` is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Gpu {
    /// Its product name.
    pub name: Option<String>,
    /// Its architecture, such as `sm_90`.
    pub arch: Option<String>,
    /// How many multiprocessors it has.
    pub multiprocessors: Option<u32>,
    /// Whether it shares the host's memory.
    pub integrated: Option<bool>,
    /// Whether it can launch a grid whose blocks are all resident.
    pub cooperative_launch: Option<bool>,
    /// Whether it has clusters.
    pub cluster_launch: Option<bool>,
    /// Whether it can reach pinned host memory.
    pub can_map_host_memory: Option<bool>,
    /// Whether it can allocate managed memory.
    pub managed_memory: Option<bool>,
    /// Whether it can use managed memory while the CPU does.
    pub concurrent_managed_access: Option<bool>,
    /// Whether it can reach memory from `malloc` or `mmap`.
    pub pageable_memory_access: Option<bool>,
    /// Whether it does so through the host's page tables.
    pub pageable_memory_access_uses_host_page_tables: Option<bool>,
    /// Whether the link to the host does every atomic operation natively.
    pub host_native_atomic_supported: Option<bool>,
    /// Whether that link does some but not all.
    pub only_partial_host_native_atomic_supported: Option<bool>,
    /// Which ones it does then. They guarantee nothing: NVIDIA's rule does not mention them.
    pub host_native_atomics: Option<NativeAtomics>,
}

/// The link from one GPU to the memory of another. `None` is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Peer {
    /// The GPU that accesses.
    pub from: usize,
    /// The GPU that owns the memory.
    pub to: usize,
    /// Whether the memory can be reached at all.
    pub access_supported: Option<bool>,
    /// Whether the link does every atomic operation natively.
    pub native_atomic_supported: Option<bool>,
    /// Whether it does some but not all.
    pub only_partial_native_atomic_supported: Option<bool>,
    /// Which ones it does then. They guarantee nothing: NVIDIA's rule does not mention them.
    pub native_atomics: Option<NativeAtomics>,
}

/// The forms of each operation that a link does natively. An operation that is left out is unknown.
pub type NativeAtomics = BTreeMap<AtomicOperation, BTreeSet<AtomicForm>>;

/// The operations of `CUatomicOperation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum AtomicOperation {
    IntegerAdd,
    IntegerMin,
    IntegerMax,
    IntegerIncrement,
    IntegerDecrement,
    And,
    Or,
    Xor,
    Exchange,
    Cas,
    FloatAdd,
    FloatMin,
    FloatMax,
}

/// The forms of `CUatomicOperationCapability`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum AtomicForm {
    Signed,
    Unsigned,
    Reduction,
    #[serde(rename = "scalar_32")]
    Scalar32,
    #[serde(rename = "scalar_64")]
    Scalar64,
    #[serde(rename = "scalar_128")]
    Scalar128,
    #[serde(rename = "vector_32x4")]
    Vector32x4,
}

impl Platform {
    /// A platform that has no GPU yet.
    pub fn new(vendor: Vendor) -> Platform {
        Platform { format: VERSION, vendor, name: None, driver: None, gpus: Vec::new(), peers: Vec::new() }
    }

    /// The link from one GPU to the memory of another, if the platform describes it.
    pub fn peer(&self, from: usize, to: usize) -> Option<&Peer> {
        self.peers.iter().find(|peer| (peer.from, peer.to) == (from, to))
    }

    /// The text of its file, which [`parse`](Self::parse) reads back.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a platform holds only tables, strings and small numbers")
    }
}
