//! Sorts with a slow comparison, on the main thread and then on another.
use std::cmp::Ordering;

#[inline(never)]
fn compare(left: &u64, right: &u64) -> Ordering {
    let mix = |value: u64| (0..40).fold(value, |x, _| (x ^ x >> 7).wrapping_mul(0x9e37_79b9));
    mix(*left).cmp(&mix(*right))
}

#[inline(never)]
fn sort_numbers(count: u64) -> u64 {
    let mut numbers: Vec<u64> = (0..count).collect();
    numbers.sort_by(compare);
    numbers[0]
}

fn main() {
    let first = sort_numbers(200_000);
    let second = std::thread::spawn(|| sort_numbers(200_001)).join().unwrap();
    std::process::exit((first == second + 1) as i32);
}
