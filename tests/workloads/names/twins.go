// Under measured, takes 100 page faults in small and 300 in large, on every run.
package main

import (
	"syscall"
	"time"
)

const pageBytes = 4096

var next []byte

func touch(pages int, value byte) {
	for i := 0; i < pages; i++ {
		next[0] = value
		next = next[pageBytes:]
	}
}

//go:noinline
func small(pages int) { touch(pages, 1) }

//go:noinline
func large(pages int) { touch(3*pages, 2) }

//go:noinline
func measured(pages int) {
	small(pages)
	large(pages)
}

func main() {
	next, _ = syscall.Mmap(-1, 0, 500*pageBytes, syscall.PROT_WRITE, syscall.MAP_SHARED|syscall.MAP_ANON)
	// The faults of the code itself come now.
	small(1)
	large(1)
	// Each copy of a Go stack is large, so let the profiler load its unwind table first.
	time.Sleep(500 * time.Millisecond)
	measured(100)
}
