//! Gives addresses to variables and buffers, as they come up. All launches of a program share one layout.

use crate::names;
use crate::syntax::{StateSpace, SymbolId, SymbolKind, Unit, Variable};
use rustc_hash::FxHashMap;
use scopewise_program::InputError;
use scopewise_program::memory::{self, Fill, LOCAL_WINDOW, Region, SHARED_WINDOW, WINDOW_BYTES};
use std::collections::BTreeMap;

/// The most shared memory that a block can have on any GPU.
pub const MAX_SHARED_BYTES: u64 = 227 << 10;
/// Compilers rely on shared addresses having 24 bits.
const SHARED_OFFSETS: u64 = 1 << 24;
/// What the driver sets aside in each block, where cooperative groups keep their scratch space.
const RESERVED_SHARED_BYTES: u64 = 1 << 10;
/// Functions have addresses from here on, where there is no memory.
const FUNCTIONS: u64 = LOCAL_WINDOW + WINDOW_BYTES;

pub struct Layout<'a> {
    unit: &'a Unit,
    regions: BTreeMap<u64, Region>,
    addresses: FxHashMap<SymbolId, u64>,
    globals: usize,
    /// The end of the last shared variable.
    shared_end: u64,
    /// The base of the one region that all `.extern .shared` variables name.
    dynamic: Option<u64>,
    reserved: Option<u64>,
}

pub fn is_dynamic_shared(variable: &Variable) -> bool {
    variable.space == StateSpace::Shared && variable.external
}

impl<'a> Layout<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        let (regions, addresses) = Default::default();
        Layout { unit, regions, addresses, globals: 0, shared_end: 0, dynamic: None, reserved: None }
    }

    /// The base for a new global region.
    pub fn reserve(&mut self) -> u64 {
        self.globals += 1;
        memory::global_base(self.globals - 1)
    }

    pub fn add(&mut self, region: Region) {
        self.regions.insert(region.base, region);
    }

    /// The generic address of a variable or a function.
    pub fn address(&mut self, id: SymbolId) -> Result<u64, InputError> {
        let mut unlinked = Vec::new();
        let address = self.place(id, &mut unlinked)?;
        while let Some((base, variable)) = unlinked.pop() {
            for relocation in &variable.relocations {
                let mut target = self.place(relocation.symbol, &mut unlinked)?;
                if !relocation.generic && memory::is_shared(target) {
                    target -= SHARED_WINDOW;
                }
                let value = target.wrapping_add_signed(relocation.addend) & relocation.mask;
                let bytes = &(value >> relocation.mask.trailing_zeros()).to_le_bytes()[..relocation.bytes.into()];
                if let Some(region) = self.regions.get_mut(&base) {
                    region.contents[relocation.offset..][..bytes.len()].copy_from_slice(bytes);
                }
            }
        }
        Ok(address)
    }

    /// Adds a variable that is new to `unlinked`, since the addresses in its initialiser are still missing.
    fn place(&mut self, id: SymbolId, unlinked: &mut Vec<(u64, &'a Variable)>) -> Result<u64, InputError> {
        let symbol = self.unit.symbol(id);
        let SymbolKind::Variable(variable) = &symbol.kind else {
            return Ok(FUNCTIONS + 16 * u64::from(self.unit.resolve(id).0));
        };
        if let Some(&address) = self.addresses.get(&id) {
            return Ok(address);
        }
        let name = names::variable(&symbol.name);
        let at_declaration = |error| InputError { line: Some(symbol.line), ..error };
        let base = if is_dynamic_shared(variable) {
            let base =
                self.dynamic.map_or_else(|| self.shared(name, MAX_SHARED_BYTES, 1), Ok).map_err(at_declaration)?;
            self.dynamic = Some(base);
            base
        } else if variable.space == StateSpace::Shared {
            self.shared(name, variable.bytes, variable.align).map_err(at_declaration)?
        } else {
            let base = self.reserve();
            self.add(Region {
                contents: variable.contents.clone(),
                fill: if variable.external { Fill::Unknown } else { Fill::Repeat(vec![0]) },
                writable: variable.space == StateSpace::Global,
                ..Region::zeroed(name, base, variable.bytes)
            });
            unlinked.push((base, variable));
            base
        };
        self.addresses.insert(id, base);
        Ok(base)
    }

    fn shared(&mut self, name: String, bytes: u64, align: u64) -> Result<u64, InputError> {
        // The gaps start wider than any variable, and shrink so that hundreds of variables fit.
        let gap = (SHARED_OFFSETS - self.shared_end) / 64;
        let offset = (self.shared_end + gap + 1).next_multiple_of(align.max(1 << 10));
        if bytes > MAX_SHARED_BYTES {
            return Err(InputError::new(format!(
                "`{name}` is larger than the 227 KiB of shared memory that a block can have"
            )));
        } else if offset + bytes > SHARED_OFFSETS {
            return Err(InputError::new("the kernel has too many shared variables"));
        }
        self.shared_end = offset + bytes;
        self.add(Region { fill: Fill::Unknown, ..Region::zeroed(name, SHARED_WINDOW + offset, bytes) });
        Ok(SHARED_WINDOW + offset)
    }

    /// The value of `%reserved_smem_offset_1`.
    pub fn reserved_shared(&mut self) -> Result<u64, InputError> {
        let base =
            self.reserved.map_or_else(|| self.shared("reserved shared memory".into(), RESERVED_SHARED_BYTES, 1), Ok)?;
        self.reserved = Some(base);
        Ok(base - SHARED_WINDOW)
    }

    pub fn set_dynamic_shared(&mut self, bytes: u64) {
        if let Some(region) = self.dynamic.and_then(|base| self.regions.get_mut(&base)) {
            region.bytes = bytes;
        }
    }

    /// The string that an initialiser puts at `address`.
    pub fn text(&self, address: u64) -> Option<String> {
        let (base, region) = self.regions.range(..=address).next_back()?;
        if !region.contains(address, 1) || region.contents.is_empty() && region.bytes > 1 {
            return None;
        }
        let bytes = region.contents.get((address - base) as usize..)?.split(|&byte| byte == 0).next()?;
        Some(String::from_utf8_lossy(bytes).into_owned())
    }

    pub fn into_regions(self) -> Vec<Region> {
        self.regions.into_values().collect()
    }
}
