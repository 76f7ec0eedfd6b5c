//! The platform file of the mock's two GPUs.

use crate::{Machine, expect};
use scopewise_platform::AtomicForm::{Reduction, Scalar32, Scalar64, Scalar128, Signed, Unsigned, Vector32x4};
use scopewise_platform::{AtomicOperation, Platform};

fn probe(variables: &[(&str, &str)]) -> Platform {
    let [stdout, _] = expect(Machine::new().command("probe").envs(variables.iter().copied()), 0);
    Platform::parse(&stdout).unwrap()
}

#[test]
fn every_gpu_and_each_direction_of_a_pair_is_described() {
    let platform = probe(&[]);
    assert_eq!(platform.driver.as_deref(), Some("12.4"));
    let [first, second] = &platform.gpus[..] else { panic!("{platform:?}") };
    assert_eq!((first.name.as_deref(), first.arch.as_deref()), (Some("Mock \"GPU\""), Some("sm_90")));
    assert_eq!([first.host_native_atomic_supported, second.host_native_atomic_supported], [Some(true), Some(false)]);
    let links: Vec<_> = platform.peers.iter().map(|peer| (peer.from, peer.to, peer.native_atomic_supported)).collect();
    assert_eq!(links, [(0, 1, Some(true)), (1, 0, Some(false))]);
}

#[test]
fn a_partial_link_lists_its_operations() {
    let platform = probe(&[]);
    assert_eq!((&platform.gpus[0].host_native_atomics, &platform.peers[0].native_atomics), (&None, &None));
    let host = platform.gpus[1].host_native_atomics.as_ref().unwrap();
    assert_eq!(host[&AtomicOperation::IntegerAdd], [Signed, Unsigned, Scalar32, Scalar64].into());
    assert_eq!((host.len(), host[&AtomicOperation::Xor].len()), (13, 0));
    let peer = platform.peers[1].native_atomics.as_ref().unwrap();
    assert_eq!(peer[&AtomicOperation::Cas], [Reduction, Scalar128, Vector32x4].into());
}

#[test]
fn what_an_old_driver_does_not_know_stays_unknown() {
    let platform = probe(&[("MOCK_OLD", "1")]);
    let (gpu, peer) = (&platform.gpus[1], &platform.peers[1]);
    assert_eq!((gpu.only_partial_host_native_atomic_supported, gpu.host_native_atomic_supported), (None, Some(false)));
    assert_eq!((peer.only_partial_native_atomic_supported, peer.access_supported), (None, Some(true)));
}
