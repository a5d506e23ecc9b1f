//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// A gauge is a figure that must level off: its median in the last quarter of
// the run may exceed that in the second by a tenth, plus the slack.
type gauge struct {
	name    string
	slack   float64
	read    func() float64
	samples []float64
}

func (g *gauge) sample()       { g.samples = append(g.samples, g.read()) }
func (g *gauge) last() float64 { return g.samples[len(g.samples)-1] }

func (g *gauge) median(quarter int) float64 {
	n := len(g.samples)
	sorted := slices.Sorted(slices.Values(g.samples[quarter*n/4 : (quarter+1)*n/4]))
	return sorted[len(sorted)/2]
}

func printGauges(gauges []*gauge) (flat bool) {
	if len(gauges[0].samples) < 4 {
		fmt.Println("the run was too short to show growth")
		return false
	}
	slices.SortFunc(gauges, func(a, b *gauge) int { return strings.Compare(a.name, b.name) })
	fmt.Printf("\n%-38s %6s %6s %6s %6s %6s\n", "Median in quarter", "1", "2", "3", "4", "Peak")
	flat = true
	for _, g := range gauges {
		verdict := "flat"
		if g.median(3) > g.median(1)*1.1+g.slack {
			verdict, flat = "GROWS", false
		}
		fmt.Printf("%-38s %6.1f %6.1f %6.1f %6.1f %6.1f  %s\n", g.name, g.median(0), g.median(1), g.median(2), g.median(3), slices.Max(g.samples), verdict)
	}
	return flat
}

// diskUse is in MB. It passes over files that go while it looks.
func diskUse(dir string) (size float64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += float64(info.Size()) / 1e6
			}
		}
		return nil
	})
	return size
}
