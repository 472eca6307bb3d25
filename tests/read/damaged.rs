//! However a file is damaged, reading it ends in a series or a refusal, and never in a panic.

use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use roofline::ErrorKind;

use crate::{fixtures, options, read_bytes};

/// Pieces that mean something to a reader, and so reach further than random bytes do.
const PIECES: &[&str] = &[
    "\"",
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    " ",
    ".",
    ":",
    "-",
    "+",
    "/",
    "0",
    "e999",
    "E+",
    "PM",
    "é",
    "\u{feff}",
    "close",
    "time",
    "9223372036854775807",
    "2262-04-11 23:59",
    "1677-09-22",
    "Europe/Paris",
];

#[derive(Clone, Debug)]
enum Damage {
    Overwrite(u8),
    Insert(&'static str),
    Remove(usize),
}

fn damage() -> impl Strategy<Value = Damage> {
    prop_oneof![
        3 => any::<u8>().prop_map(Damage::Overwrite),
        2 => select(PIECES).prop_map(Damage::Insert),
        1 => (1..60_usize).prop_map(Damage::Remove),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 10_000,
        rng_seed: RngSeed::Fixed(42),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_readers_never_panic(
        path in select([fixtures("accepted"), fixtures("refused")].concat()),
        damages in prop::collection::vec((any::<Index>(), damage()), 1..5),
        time_column in select(&["", "", "", "1", "2"][..]),
        price_column in select(&["", "", "", "2", "close"][..]),
        time_format in select(&["", "", "", "s", "ns", "day-first", "%F %T", "%s", "%"][..]),
    ) {
        let mut bytes = fs::read(path).unwrap();
        for (place, damage) in damages {
            let at = place.index(bytes.len() + 1);
            let (length, new) = match damage {
                Damage::Overwrite(byte) => (1, vec![byte]),
                Damage::Insert(piece) => (0, piece.into()),
                Damage::Remove(length) => (length, Vec::new()),
            };
            bytes.splice(at..bytes.len().min(at + length), new);
        }
        if let Err(error) = read_bytes(bytes, &options(time_column, price_column, time_format)) {
            prop_assert_eq!(error.kind(), ErrorKind::Input);
        }
    }
}
