// Writes a CPU and a heap profile of itself, with Go's own profiler.
package main

import (
	"crypto/sha256"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var kept [][]byte

func digest(size int) {
	block := make([]byte, size)
	sha256.Sum256(block)
	if len(kept) < 500 {
		kept = append(kept, block)
	}
}

func descend(depth int) {
	if depth > 0 {
		descend(depth - 1)
	}
	digest(4096 << depth)
}

func userMicroseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() / 1000
}

func main() {
	cpu, _ := os.Create("go-cpu.pprof")
	pprof.StartCPUProfile(cpu)
	for userMicroseconds() < 400000 {
		descend(4)
	}
	pprof.StopCPUProfile()
	runtime.GC()
	heap, _ := os.Create("go-heap.pprof")
	pprof.WriteHeapProfile(heap)
}
