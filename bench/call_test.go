package main

import (
	"io"
	"testing"

	"github.com/shout/shout/bench/internal/rig"
)

// BenchmarkCall times the log call by itself, for profiling: shout's events go
// to its spool, and nobody listens.
func BenchmarkCall(b *testing.B) {
	for _, w := range rig.Workloads[:len(rig.Workloads)-1] {
		b.Run(w.Name+"/shout", func(b *testing.B) {
			h := trial{dir: b.TempDir()}.shout()
			defer h.Close()
			b.ReportAllocs()
			w.Run(h, b.N)
		})
		b.Run(w.Name+"/phuslu", func(b *testing.B) {
			b.ReportAllocs()
			w.Run(phusluPeer.handler(io.Discard), b.N)
		})
	}
}
