package tally_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/cmd/shout-tail/internal/tally"
	"github.com/shout/shout/event"
)

func add(t *testing.T, counts *tally.Tally, n int, e event.Event) {
	require.NoError(t, counts.Write(t.Context(), slices.Repeat([]event.Event{e}, n)))
}

func TestLiveRatesAreOfTheLastSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		counts := tally.New(true)
		add(t, counts, 1000, event.Event{Time: time.Now().Add(-time.Hour), Service: "shop"})
		assert.Zero(t, counts.Live().Rate, "history is no rate")
		for second := range 30 {
			add(t, counts, 5+second/20*2, event.Event{Time: time.Now(), Service: "shop"})
			time.Sleep(time.Second)
		}
		assert.Equal(t, []tally.Row{{Service: "shop", Count: 1170, Rate: 7}}, counts.Live().Rows)
		time.Sleep(11 * time.Second)
		assert.Zero(t, counts.Live().Rate)
	})
}

func TestTable(t *testing.T) {
	counts, start := tally.New(true), time.Unix(1e9, 0)
	add(t, counts, 30, event.Event{Time: start, Service: "shop", Message: "sold"})
	add(t, counts, 2, event.Event{Time: start.Add(time.Minute), Service: "cart", Type: event.Error, Message: "a\tb\n\x1b[2J"})
	assert.Equal(t, `32 events, 0.5/s over 1m0s

SERVICE  TYPE         RATE       COUNT
cart     error       2.0/m           2
shop     info        0.5/s          30

SERVICE  TYPE        COUNT  COMMONEST MESSAGES
shop     info           30  sold
cart     error           2  a b\n\x1b[2J`, strings.Join(counts.Whole().Table(0), "\n"))
}

func TestEndlessVarietyIsBounded(t *testing.T) {
	counts := tally.New(false)
	for i := range 50_000 {
		add(t, counts, 1, event.Event{Service: fmt.Sprint(i), Message: fmt.Sprint(i)})
		if i%1000 == 0 {
			add(t, counts, 1, event.Event{Service: "shop", Message: "common"})
		}
	}
	report := counts.Whole()
	assert.EqualValues(t, 50_050, report.Total)
	assert.Less(t, len(report.Rows), 10_010)
	assert.Equal(t, tally.Message{Service: "shop", Message: "common", Count: 50}, report.Messages[0])
	assert.True(t, report.Approximate)
	assert.Len(t, report.Table(24), 24)
}
