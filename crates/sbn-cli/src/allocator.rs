//! The program's allocator: mimalloc, with an ordinary error in place of Rust's abort when memory is refused.
//!
//! mimalloc asks for large pages and reuses what is freed. With the system's allocator, first touching
//! memory takes up to a third of a short fit.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

use mimalloc::MiMalloc;

struct OrExit;

#[global_allocator]
static ALLOCATOR: OrExit = OrExit;

fn or_exit(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        // Several threads may run out at once. The first keeps the lock.
        let mut errors = std::io::stderr().lock();
        let _ = errors.write_all(
            b"error: there is not enough memory; use a smaller input, or fewer --threads\n",
        );
        std::process::exit(2);
    }
    memory
}

// SAFETY: every call goes to mimalloc unchanged, and nothing here allocates or unwinds.
unsafe impl GlobalAlloc for OrExit {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { MiMalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_exit(unsafe { MiMalloc.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(memory, layout) }
    }
}
