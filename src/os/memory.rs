//! Hints to the allocator.

/// Asks for the next part of the heap in huge pages, before work that fills many megabytes once. It is only a hint.
pub fn expect_large_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these calls only tune the allocator and advise the kernel; the one allocation is freed unused.
    unsafe {
        const ROOM: libc::c_int = 128 << 20;
        const USUAL_PAD: libc::c_int = 128 << 10;
        // Otherwise each thread gets a heap of its own, in small pages.
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 * ROOM);
        libc::mallopt(libc::M_TOP_PAD, ROOM);
        let start = libc::sbrk(0);
        libc::free(std::hint::black_box(libc::malloc(1 << 20)));
        libc::madvise(start, libc::sbrk(0).addr().saturating_sub(start.addr()), libc::MADV_HUGEPAGE);
        libc::mallopt(libc::M_TOP_PAD, USUAL_PAD);
    }
}

/// After one thread has freed many megabytes, which others could not use again.
pub fn give_back_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointers, and only releases pages that the allocator holds unused.
    unsafe {
        libc::malloc_trim(0);
    }
}
