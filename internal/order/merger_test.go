package order

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
)

func TestByTimeKeepsEachSourceInOrder(t *testing.T) {
	at := func(run string, second int64) event.Event { return event.Event{Run: run, Time: time.Unix(second, 0)} }
	events := []event.Event{at("a", 5), at("a", 1), at("a", 9), at("b", 3), at("b", 7), {Host: "no time"}, {PID: 1, Time: time.Unix(2, 0)}}
	assert.Equal(t, []int{6, 3, 0, 1, 4, 5, 2}, ByTime(events))
}

// merge feeds a Merger several horizons of events from two sources, one of which lags.
func merge(t *testing.T, m *Merger) (times []int64) {
	padding := strings.Repeat("x", horizon/1000)
	collect := func(events []event.Event) {
		for _, e := range events {
			times = append(times, e.Time.Unix())
		}
	}
	for start := int64(0); start < 6000; start += 200 {
		for source := range int64(2) {
			var batch []event.Event
			for second := start + source; second < start+200; second += 2 {
				batch = append(batch, event.Event{Run: fmt.Sprint(source), Time: time.Unix(second, 0), Message: padding})
			}
			collect(m.Add(batch))
			require.LessOrEqual(t, len(m.held), 2*max(1100, m.Last)+100)
		}
	}
	collect(m.Drain())
	return times
}

func TestMergerSortsInBoundedMemory(t *testing.T) {
	all := merge(t, &Merger{})
	assert.Len(t, all, 6000)
	assert.True(t, slices.IsSorted(all))
	for _, last := range []int{3, 2500} {
		assert.Equal(t, all[6000-last:], merge(t, &Merger{Last: last}))
	}
}
