//! An export from another machine.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use token_optimizer_fuzz::{Machine, json_lines};

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| { json_lines(data, size, max_size, seed) });

fuzz_target!(|data: &[u8]| {
    let machine = Machine::default();
    if machine.sessions.import(data).is_ok() {
        assert_eq!(machine.sessions.import(data).unwrap().added, 0);
        machine.read_everything();
    }
});
