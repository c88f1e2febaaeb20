//! Whatever parses as an address prints as text that parses to the same address.
#![no_main]

use tfmoved::Address;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(address) = text.parse::<Address>() {
        assert_eq!(address.to_string().parse::<Address>().ok(), Some(address));
    }
});
