// Package faults holds only tests. They put shout through kills, outages and
// full disks, with programs, brokers and sinks as real processes on loopback,
// and check what a durable sink ends up with. They need Unix.
//
// "go test ./..." makes a quick run with a fixed seed. The long run is:
//
//	go test ./internal/faults -v -timeout 30m -long
//
// Add -seed N to vary the moments and the kinds of fault.
package faults
