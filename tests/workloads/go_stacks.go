// go_stacks spends CPU time on goroutines, in the collector, in the vDSO and on the system stack.
package main

import (
	"sync"
	"syscall"
	"time"
)

var kept [64][]int

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func leaf(count int) (sum int) {
	for i := 0; i < count; i++ {
		sum += i * sum
	}
	return sum
}

//go:noinline
func compute() int {
	return leaf(300000) + 1
}

//go:noinline
func allocate() {
	for i := 0; i < 100; i++ {
		kept[i%len(kept)] = make([]int, 5000)
	}
}

//go:noinline
func readClock() {
	for i := 0; i < 2000; i++ {
		time.Now()
	}
}

func worker(group *sync.WaitGroup) {
	for cpuTime() < 900*time.Millisecond {
		compute()
	}
	group.Done()
}

func main() {
	// A profiler gets samples on this stack alone, and then time to load the unwind table.
	for cpuTime() < 20*time.Millisecond {
		compute()
	}
	time.Sleep(500 * time.Millisecond)
	for cpuTime() < 700*time.Millisecond {
		compute()
		allocate()
		readClock()
	}
	var group sync.WaitGroup
	group.Add(1)
	go worker(&group)
	group.Wait()
}
