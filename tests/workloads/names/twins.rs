//! Under `measured`, takes 100 page faults in `small` and 300 in `large`, on every run.

const PAGE_BYTES: usize = 4096;
const PROT_WRITE: i32 = 2;
const MAP_SHARED_ANONYMOUS: i32 = 0x21;

extern "C" {
    fn mmap(at: usize, size: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> *mut u8;
}

#[inline(always)]
unsafe fn touch(next: &mut *mut u8, pages: usize, value: u8) {
    for _ in 0..pages {
        next.write_volatile(value);
        *next = next.add(PAGE_BYTES);
    }
}

#[inline(never)]
unsafe fn small(next: &mut *mut u8, pages: usize) {
    touch(next, pages, 1);
}

#[inline(never)]
unsafe fn large(next: &mut *mut u8, pages: usize) {
    touch(next, 3 * pages, 2);
}

#[inline(never)]
unsafe fn measured(next: &mut *mut u8, pages: usize) {
    small(next, pages);
    large(next, pages);
    (&pages as *const usize).read_volatile(); // or the last call would be a jump
}

fn main() {
    let one = std::env::args().count();
    unsafe {
        let mut next = mmap(0, 500 * PAGE_BYTES, PROT_WRITE, MAP_SHARED_ANONYMOUS, -1, 0);
        // The faults of the code itself come now.
        small(&mut next, one);
        large(&mut next, one);
        measured(&mut next, 100 * one);
    }
}
