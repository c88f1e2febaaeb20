//! No input makes a reader panic, or the decisions that follow it. Seed it with `testdata`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(plan) = tfmoved::Plan::from_json(bytes.to_vec()) {
        std::hint::black_box((tfmoved::pair(&plan).to_hcl(), tfmoved::verify(&plan)));
    }
    tfmoved::fuzz_private_readers(bytes);
});
