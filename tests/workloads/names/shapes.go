// Spends its time in main.main > main.(*grid).sweep > main.step, which is inlined.
// With no argument, it prints the runtime's own view of addresses in the code before main.main.
package main

import (
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"syscall"
)

type grid struct{ value uint64 }

func step(value, round uint64) uint64 {
	return (value^round)/(round|1) + round
}

//go:noinline
func (g *grid) sweep() {
	for round := uint64(0); round < 1000000; round++ {
		g.value = step(g.value, round)
	}
}

// Each line has an offset from main.main, and the innermost function, file and line there.
func describe() {
	base := reflect.ValueOf(main).Pointer()
	for pc := base - 300000; pc < base; pc += 23 {
		if function := runtime.FuncForPC(pc); function != nil {
			if file, line := function.FileLine(pc); line > 0 {
				fmt.Printf("%d\t%s\t%s\t%d\n", int64(pc-base), function.Name(), file, line)
			}
		}
	}
}

func main() {
	if len(os.Args) < 2 {
		describe()
		return
	}
	milliseconds, _ := strconv.ParseInt(os.Args[1], 10, 64)
	var g grid
	var usage syscall.Rusage
	for syscall.Getrusage(0, &usage) == nil && usage.Utime.Nano() < milliseconds*1e6 {
		g.sweep()
	}
}
