//! Spends its time in shapes::main > shapes::Grid::sweep > shapes::step, which is inlined.

extern "C" {
    fn clock() -> i64;
}

struct Grid(u64);

#[inline(always)]
fn step(value: &mut u64, round: u64) {
    let mixed = (*value ^ round) / (round | 1) + round;
    unsafe { std::ptr::write_volatile(value, mixed) }
}

impl Grid {
    #[inline(never)]
    fn sweep(&mut self) {
        for round in 0..1_000_000 {
            step(&mut self.0, round);
        }
    }
}

fn main() {
    let milliseconds: i64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut grid = Grid(1);
    while unsafe { clock() } < milliseconds * 1000 {
        grid.sweep();
    }
}
