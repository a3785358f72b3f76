// Allocates for ever, which keeps Go's runtime switching stacks.
package main

import "fmt"

type tree struct{ left, right *tree }

var kept *tree

//go:noinline
func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func work() {
	for {
		kept = grow(16)
	}
}

func main() {
	fmt.Println("ready")
	work()
}
