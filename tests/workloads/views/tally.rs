// Spends nearly all its time in HashMap, for as many rounds as its argument says.
use std::collections::HashMap;

#[inline(never)]
fn count(counts: &mut HashMap<u64, u64>, key: u64) {
    *counts.entry(key).or_insert(0) += 1; // the hottest line
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).map_or(1, |text| text.parse().unwrap());
    let mut counts = HashMap::new();
    let mut seed = 1u64;
    for _ in 0..rounds {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        count(&mut counts, seed >> 46);
    }
    std::process::exit(counts.is_empty() as i32);
}
