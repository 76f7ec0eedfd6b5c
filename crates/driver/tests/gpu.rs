//! The real driver, on a GPU of sm_90 or later: `cargo test -p scopewise-driver -- --ignored`.

use scopewise_driver::{Attribute, Context, Driver, Error, FunctionAttribute, Launch, Params, Result};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const PTX: &str = include_str!("gpu.ptx");

/// The tests share one context, in which freeing and loading wait for other threads' kernels. So they take turns.
fn context() -> Result<(MutexGuard<'static, ()>, Context)> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    Ok((turn, Driver::load()?.device(0)?.context()?))
}

fn blocks(count: u32) -> Launch {
    Launch { shared_bytes: 4, ..Launch::new([count, 1, 1], [1; 3]) }
}

#[test]
#[ignore = "needs a GPU"]
fn every_kind_of_launch_runs_from_ptx_and_from_its_cubin() -> Result<()> {
    let (_turn, context) = context()?;
    let (stream, sum) = (context.stream()?, context.device_memory(4)?);
    for module in [context.load_ptx(PTX)?, context.load_cubin(&context.compile(PTX)?)?] {
        let add = module.function("add")?;
        add.set_attribute(FunctionAttribute::MaxDynamicSharedSizeBytes, 64 << 10)?;
        let clustered = Launch { cluster: Some([2, 1, 1]), ..blocks(4) };
        let cooperative = Launch { cooperative: true, ..blocks(4) };
        let both = Launch { cooperative: true, ..clustered };
        let roomy = Launch { shared_bytes: 64 << 10, ..blocks(4) };
        for (launch, expected) in [(blocks(4), 112), (clustered, 124), (cooperative, 112), (both, 124), (roomy, 112)] {
            stream.fill_u32(sum.span(), 100)?;
            stream.launch(&add, &launch, &Params::new().u32(3).u64(sum.address()))?;
            assert_eq!(stream.read_u32(sum.span())?, [expected], "{launch:?}");
        }
        assert_eq!(stream.read_u32(module.global("blocks")?.unwrap())?, [7 + 5 * 4]);
        assert!(module.global("missing")?.is_none());
        assert!(add.resident_clusters(&clustered)? > 0 && add.attribute(FunctionAttribute::NumRegs)? > 0);

        let resident =
            add.blocks_per_multiprocessor(1, 4)? * context.device().require(Attribute::MultiprocessorCount)?;
        let too_many = Launch { cooperative: true, ..blocks(resident + 1) };
        assert!(stream.launch(&add, &too_many, &Params::new().u32(3).u64(sum.address())).is_err());
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_cpu_and_the_gpu_share_mapped_and_managed_memory() -> Result<()> {
    let (_turn, context) = context()?;
    context.enable_peer_access(&context.device().context()?)?;
    let (stream, add, copy) = (context.stream()?, context.load_ptx(PTX)?.function("add")?, context.device_memory(8)?);
    for memory in [context.mapped_memory(8)?, context.managed_memory(8)?] {
        memory.u32s()[0].store(10, Relaxed);
        stream.launch(&add, &blocks(1), &Params::new().u32(3).u64(memory.address()))?;
        stream.copy(copy.span(), memory.span())?;
        stream.fill(copy.span().part(4, 1), 1)?;
        stream.write(copy.span().part(5, 1), &[2])?;
        assert_eq!((memory.u64s()[0].load(Relaxed), stream.read_u64(copy.span())?), (13, vec![0x0201_0000_000d]));
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_wait_ends_at_its_deadline_and_events_order_streams() -> Result<()> {
    let (_turn, context) = context()?;
    let (first, second, pause) = (context.stream()?, context.stream()?, context.load_ptx(PTX)?.function("pause")?);
    let start = first.record()?;
    first.launch(&pause, &Launch::new([1; 3], [1; 3]), &Params::new())?;
    second.follow(&first.record()?)?;
    let end = second.record()?;
    assert!(!first.wait_until(Instant::now())?);
    assert!(end.wait_until(Instant::now() + Duration::from_secs(30))? && first.is_done()?);
    assert!(end.since(&start)? >= Duration::from_millis(190));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn bad_ptx_comes_back_with_the_compilers_log() -> Result<()> {
    let ((_turn, context), bad) = (context()?, PTX.replace("mul.lo", "frobnicate"));
    for error in [context.load_ptx(&bad).err(), context.compile(&bad).err()] {
        assert!(matches!(&error, Some(Error::Jit { log, .. }) if log.contains("line 21")), "{error:?}");
    }
    Ok(())
}
