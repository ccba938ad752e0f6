// Loops over Go's heap: pointers, slices and a map.
package main

import (
	"math/rand"
	"os"
	"strconv"
)

type node struct {
	next  *node
	value int
}

type order struct {
	id, price int
}

//go:noinline
func sumList(head *node) (sum int) {
	for at := head; at != nil; at = at.next {
		sum += at.value
	}
	return
}

//go:noinline
func sumPointed(orders []*order) (sum int) {
	for _, each := range orders {
		sum += each.price
	}
	return
}

//go:noinline
func pick(orders []order, index int) int {
	return orders[index].price
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	nodes, orders, pointers := make([]node, size), make([]order, size), make([]*order, size)
	prices := map[int]int{}
	var head *node
	sum := 0

	for i, at := range rand.Perm(size) {
		nodes[at].next, head = head, &nodes[at]
		pointers[i] = &orders[at]
		prices[at] = i
	}
	for round := 0; round < 5; round++ {
		sum += sumList(head) + sumPointed(pointers)
		for i := 0; i < size; i++ {
			sum += pick(orders, rand.Intn(size)) + prices[rand.Intn(size)]
		}
	}
	os.Exit(sum & 0)
}
