//! The totals job on Timely Dataflow, which takes no checkpoints: `timely-peer RECORDS KEYS WORKERS`.
//! Tuned: keys are inline strings, the hash is fast, one lookup serves both values, and workers never wait for
//! each other within a round. Records and checksum are those of bench/native/workload.h.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::rc::Rc;
use std::time::Instant;

use compact_str::CompactString;
use foldhash::fast::FixedState;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::{Inspect, Operator, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::Worker;

/// User, amount and time.
type Transaction = (CompactString, f64, i64);

const RECORDS_PER_ROUND: u64 = 8192;
/// How far a worker may run ahead of the slowest. This is the only backpressure.
const ROUNDS_IN_FLIGHT: u64 = 4;

fn mix(z: u64) -> u64 {
    let z = z.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ z >> 31
}

fn transaction(index: u64, keys: u32) -> Transaction {
    let random = mix(index);
    let mut user = CompactString::const_new("u");
    user.push_str(itoa::Buffer::new().format(random as u32 % (keys / 2) * 2 + (index & 1) as u32));
    let amount = ((random >> 32) % 100_000) as f64 / 100.0;
    (user, amount, 1_700_000_000_000 + index as i64)
}

fn digest((user, total, time): &Transaction) -> u64 {
    let tag = (user.len() as u64) << 8 | u64::from(user.as_bytes()[user.len() - 1]);
    let cents = (total * 100.0 + 0.5) as i64 as u64;
    mix(tag
        .wrapping_add(cents.wrapping_mul(0x9E37_79B9_7F4A_7C15))
        .wrapping_add((*time as u64).wrapping_mul(0xBF58_476D_1CE4_E5B9)))
}

/// Returns this worker's count of results and their checksum.
fn run_worker(worker: &mut Worker, records: u64, keys: u32) -> (u64, u64) {
    let mut input = InputHandle::new();
    let probe = ProbeHandle::new();
    let tally = Rc::new(Cell::new((0u64, 0u64)));
    let sink_tally = Rc::clone(&tally);

    worker.dataflow::<u64, _, _>(|scope| {
        let by_user = Exchange::new(|tx: &Transaction| FixedState::default().hash_one(&tx.0));
        input
            .to_stream(scope)
            .unary(by_user, "Totals", |_, _| {
                let mut totals = foldhash::HashMap::<CompactString, (f64, i64)>::default();
                move |input, output| {
                    // for_each_stamp would reorder a key's batches.
                    input.for_each(|stamp, batch| {
                        for (user, amount, time) in batch.iter_mut() {
                            let state = totals.entry(user.clone()).or_insert((0.0, i64::MIN));
                            *state = (state.0 + *amount, state.1.max(*time));
                            (*amount, *time) = *state;
                        }
                        output.session(&stamp).give_container(batch);
                    });
                }
            })
            .container::<Vec<Transaction>>()
            .inspect(move |result| {
                let (count, sum) = sink_tally.get();
                sink_tally.set((count + 1, sum.wrapping_add(digest(result))));
            })
            .probe_with(&probe);
    });

    let step = worker.peers();
    for (round, first) in (0u64..).zip((0..records).step_by(RECORDS_PER_ROUND as usize)) {
        let end = records.min(first + RECORDS_PER_ROUND);
        for index in (first + worker.index() as u64..end).step_by(step) {
            input.send(transaction(index, keys));
        }
        input.advance_to(round + 1);
        worker.step();
        worker.step_while(|| probe.less_than(&round.saturating_sub(ROUNDS_IN_FLIGHT)));
    }
    input.close();
    worker.step_while(|| !probe.done());
    tally.get()
}

fn main() {
    let numbers: Vec<u64> = std::env::args().skip(1).filter_map(|text| text.parse().ok()).collect();
    let [records, keys, workers] = numbers[..] else {
        eprintln!("usage: timely-peer RECORDS KEYS WORKERS");
        std::process::exit(2);
    };
    let config = match workers {
        1 => timely::Config::thread(),
        _ => timely::Config::process(workers as usize),
    };
    let start = Instant::now();
    let (results, checksum) = timely::execute(config, move |worker| run_worker(worker, records, keys as u32))
        .expect("workers start")
        .join()
        .into_iter()
        .map(|tally| tally.expect("workers finish"))
        .fold((0, 0u64), |all, one| (all.0 + one.0, all.1.wrapping_add(one.1)));
    let seconds = start.elapsed().as_secs_f64();
    println!(r#"{{"seconds": {seconds}, "results": {results}, "checksum": "{checksum}"}}"#);
}
