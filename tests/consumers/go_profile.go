// go_profile CPU_FILE HEAP_FILE: has Go's runtime profile two functions, and 64 MiB that stay live.
package main

import (
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var sum uint64
var kept []byte

func spinUntil(milliseconds int64) {
	var usage syscall.Rusage
	for usage.Utime.Nano() < milliseconds*1e6 {
		for i := uint64(0); i < 1e6; i++ {
			sum += i * i
		}
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	}
}

func first()  { spinUntil(300) }
func second() { spinUntil(500) }

//go:noinline
func allocate() { kept = make([]byte, 64<<20) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func create(path string) *os.File {
	file, err := os.Create(path)
	check(err)
	return file
}

func main() {
	check(pprof.StartCPUProfile(create(os.Args[1])))
	first()
	second()
	pprof.StopCPUProfile()
	allocate()
	runtime.GC()
	check(pprof.WriteHeapProfile(create(os.Args[2])))
}
