package web

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/shout/shout/event"
)

// typeCounts has a count for each type of event.
type typeCounts [event.Meta - event.Debug + 1]int

func (c *typeCounts) add(t event.Type) { c[t-event.Debug]++ }

func (c *typeCounts) byType() map[event.Type]int {
	counts := make(map[event.Type]int)
	for i, n := range c {
		if n > 0 {
			counts[event.Debug+event.Type(i)] = n
		}
	}
	return counts
}

const (
	second = int64(time.Second / time.Millisecond)
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// steps are the widths of buckets that people find round, in milliseconds.
var steps = []int64{
	1, 2, 5, 10, 20, 50, 100, 200, 500, second, 2 * second, 5 * second, 10 * second, 15 * second, 30 * second,
	minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute, hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day,
}

// stepFor returns the narrowest round step of which n buckets span a length.
func stepFor(length int64, n int) int64 {
	least := (length + int64(n) - 1) / int64(n)
	if i, _ := slices.BinarySearch(steps, least); i < len(steps) {
		return steps[i]
	}
	return (least + day - 1) / day * day
}

// buckets counts events by time and type. Its times are Unix milliseconds,
// which unlike a Duration can span any range that can be asked for.
type buckets struct {
	start, step int64 // start is a multiple of step
	counts      []typeCounts
}

// newBuckets returns the buckets that hold the times from one to another, both included.
func newBuckets(from, to, step int64) *buckets {
	start := from - (from%step+step)%step
	return &buckets{start, step, make([]typeCounts, (to-start)/step+1)}
}

func (b *buckets) at(ms int64) *typeCounts {
	if i := (ms - b.start) / b.step; ms >= b.start && i < int64(len(b.counts)) {
		return &b.counts[i]
	}
	return nil
}

func (b *buckets) add(e *event.Event) {
	if counts := b.at(e.Time.UnixMilli()); counts != nil {
		counts.add(e.Type)
	}
}

// merge adds the counts of some types from other buckets, which must have the same step.
func (b *buckets) merge(other *buckets, types event.Types) {
	for i := range other.counts {
		if counts := b.at(other.start + int64(i)*b.step); counts != nil {
			for t := range types.Each() {
				counts[t-event.Debug] += other.counts[i][t-event.Debug]
			}
		}
	}
}

// MarshalJSON implements [json.Marshaler].
func (b *buckets) MarshalJSON() ([]byte, error) {
	series := make(map[event.Type][]int)
	for i := range b.counts {
		for t, n := range b.counts[i].byType() {
			if series[t] == nil {
				series[t] = make([]int, len(b.counts))
			}
			series[t][i] = n
		}
	}
	return json.Marshal(struct {
		Start  time.Time            `json:"start"`
		Step   float64              `json:"step"`
		Counts map[event.Type][]int `json:"counts"`
	}{time.UnixMilli(b.start).UTC(), float64(b.step) / float64(second), series})
}
