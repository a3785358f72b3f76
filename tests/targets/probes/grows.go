// Goroutines whose stacks grow, and which change threads, in the middle of 8 x 500 calls.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

//go:noinline
func descend(depth int) int {
	var frame [64]int
	frame[depth%64] = depth
	if depth == 1 {
		runtime.GC()
		return 1
	}
	runtime.Gosched()
	return descend(depth-1) + frame[(depth+1)%64] + 1
}

func main() {
	var group sync.WaitGroup
	var depths [8]int
	for i := range depths {
		group.Add(1)
		go func(i int) {
			defer group.Done()
			depths[i] = descend(500)
		}(i)
	}
	group.Wait()
	fmt.Println(depths)
}
