//! The peaks of cards that are not at hand.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::limits::MAX_CARDS;
use crate::text::{name_key, nearest};

/// Rates are per second.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub name: String,
    pub fp32_flops: f64,
    pub memory_bytes: f64,
    /// In one direction. Unified memory has its own speed here.
    pub link_bytes: f64,
    pub source: String,
}

/// In GB/s, over sixteen lanes.
const PCIE_3: f64 = 15.75;
const PCIE_4: f64 = 2.0 * PCIE_3;
const PCIE_5: f64 = 4.0 * PCIE_3;

/// A name, then fp32 TFLOP/s, and the GB/s of its memory and of its link, as published.
const PUBLISHED: [(&str, [f64; 3], &str); 15] = [
    ("rtx-3060", [12.7, 360.0, PCIE_4], "NVIDIA's specifications of the 12 GB card: cores × boost clock"),
    ("rtx-3090", [35.6, 936.0, PCIE_4], "NVIDIA's Ampere GA102 architecture whitepaper"),
    ("rtx-4060", [15.1, 272.0, PCIE_4 / 2.0], "NVIDIA's specifications: cores × boost clock"),
    ("rtx-4090", [82.6, 1008.0, PCIE_4], "NVIDIA's Ada architecture whitepaper"),
    ("rtx-5090", [104.8, 1792.0, PCIE_5], "NVIDIA's RTX Blackwell architecture whitepaper"),
    ("rx-7900-xtx", [61.4, 960.0, PCIE_4], "AMD's specifications, which assume dual issue"),
    ("m2-max", [13.6, 400.0, 400.0], "Apple's bandwidth; the peak of 38 cores is from third-party tables"),
    (
        "m4-max",
        [17.2, 546.0, 546.0],
        "Apple's bandwidth; the peak of 40 cores is from third-party clock speeds",
    ),
    ("t4", [8.1, 320.0, PCIE_3], "NVIDIA's T4 datasheet"),
    ("l4", [30.3, 300.0, PCIE_4], "NVIDIA's L4 datasheet"),
    ("a10", [31.2, 600.0, PCIE_4], "NVIDIA's A10 datasheet"),
    ("l40s", [91.6, 864.0, PCIE_4], "NVIDIA's L40S datasheet"),
    ("a100", [19.5, 2039.0, PCIE_4], "NVIDIA's A100 datasheet, for the 80 GB SXM"),
    ("h100", [67.0, 3350.0, PCIE_5], "NVIDIA's H100 datasheet, for the SXM"),
    ("h200", [67.0, 4800.0, PCIE_5], "NVIDIA's figures for the SXM, which has the H100's cores"),
];
const LONGEST_NAME: usize = 24;

impl Card {
    /// A desktop's, a laptop's and a rented one.
    pub const TYPICAL: &str = "rtx-4090,m4-max,h100";

    fn new(name: &str, [teraflops, memory, link]: [f64; 3], source: &str) -> Self {
        let (name, source) = (name.into(), source.into());
        Self {
            name,
            fp32_flops: 1e12 * teraflops,
            memory_bytes: 1e9 * memory,
            link_bytes: 1e9 * link,
            source,
        }
    }

    pub fn published() -> Vec<Self> {
        PUBLISHED.iter().map(|&(name, peaks, source)| Self::new(name, peaks, source)).collect()
    }

    /// Names of published cards, and others as `name=TFLOPS/memory GB/s/link GB/s`, with commas between them.
    pub fn list(text: &str) -> Result<Vec<Self>> {
        let mut cards: Vec<Self> = Vec::new();
        for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let card = item.split_once('=').map_or_else(|| Self::named(item), Self::own)?;
            match cards.iter().find(|known| known.name == card.name) {
                None if cards.len() == MAX_CARDS => {
                    return Err(Error::usage(format!("it names more than the limit of {MAX_CARDS} cards")));
                }
                None => cards.push(card),
                Some(known) if *known == card => {}
                Some(_) => return Err(Error::usage(format!("two different cards are called {}", card.name))),
            }
        }
        if cards.is_empty() {
            Err(Error::usage(format!("it names no card; try {}", Self::TYPICAL)))
        } else {
            Ok(cards)
        }
    }

    /// `name=dollars` with commas between them. A published card that is not among `cards` is added.
    pub fn prices(text: &str, cards: &mut Vec<Self>) -> Result<Vec<(String, f64)>> {
        let mut price = |item: &str| {
            let price = item.split_once('=').and_then(|(name, price)| {
                Some((name.trim(), price.trim().trim_start_matches('$').parse().ok()?))
            });
            let (name, price) = price.filter(|it| (0.0..1e9).contains(&it.1)).ok_or_else(|| {
                Error::usage(format!(
                    "{item:?} is not a card with its dollars an hour, as in h100=2.5 or cpu=0.4"
                ))
            })?;
            let is_it = |known: &&str| name_key(known) == name_key(name);
            if let Some(known) =
                ["cpu", "gpu"].into_iter().chain(cards.iter().map(|card| &*card.name)).find(is_it)
            {
                return Ok((known.into(), price));
            }
            cards.push(Self::named(name)?);
            Ok((cards[cards.len() - 1].name.clone(), price))
        };
        text.split(',').map(&mut price).collect()
    }

    fn named(typed: &str) -> Result<Self> {
        let (key, names) = (name_key(typed), PUBLISHED.map(|card| card.0));
        Self::published().into_iter().find(|card| name_key(&card.name) == key).ok_or_else(|| {
            // A near name is another card, so this only lists it first.
            let near = nearest(typed, names).map_or(String::new(), |name| format!(" The nearest is {name}."));
            Error::usage(format!(
                "{typed:?} is not one of {}.{near} For another card give its fp32 TFLOP/s and memory GB/s, as in mine=29.1/504",
                names.join(", ")
            ))
        })
    }

    fn own((name, peaks): (&str, &str)) -> Result<Self> {
        let peak = |text: &str| text.trim().parse().ok().filter(|peak| (1e-6..=1e6).contains(peak));
        let (name, peaks) = (name.trim(), peaks.split('/').map(peak).collect::<Option<Vec<f64>>>());
        let peaks = match peaks.as_deref() {
            _ if !(1..=LONGEST_NAME).contains(&name.chars().count()) => {
                return Err(Error::usage(format!("a card's name must have 1 to {LONGEST_NAME} characters")));
            }
            Some(&[teraflops, memory]) => [teraflops, memory, PCIE_4],
            Some(&[teraflops, memory, link]) => [teraflops, memory, link],
            _ => {
                return Err(Error::usage(format!(
                    "{name} needs its fp32 TFLOP/s, its memory GB/s and perhaps its link GB/s, each a bare number \
                     up to a million, as in {name}=29.1/504 or {name}=29.1/504/31.5"
                )));
            }
        };
        Ok(Self::new(name, peaks, "the user's own figures"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cards_are_named_as_people_type_them_or_given_by_their_peaks() {
        let cards = Card::list("RTX 4090, h100,,rtx4090, mine = 2/30 ,b=1/2/3").unwrap();
        assert!(cards.iter().map(|card| &card.name).eq(["rtx-4090", "h100", "mine", "b"]));
        assert_eq!([cards[2].fp32_flops, cards[2].memory_bytes, cards[3].link_bytes], [2e12, 30e9, 3e9]);
        for (text, cause) in [
            ("rtx-4080", "not one of"),
            (" ", "no card"),
            ("a=0/5", "bare number"),
            ("a=nan/5", "bare number"),
            ("a=5", "bare number"),
            ("=5/5", "1 to 24"),
            ("h100,h100=1/1", "two different"),
        ] {
            assert!(Card::list(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
