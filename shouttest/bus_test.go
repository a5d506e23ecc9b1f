package shouttest_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/shouttest"
	"github.com/shout/shout/sink"
)

func TestBusCarriesEventsOfSeveralServices(t *testing.T) {
	bus := shouttest.NewBus(t)
	all, problems := bus.Record(), shouttest.NewRecorder(t)
	bus.Subscribe(problems, event.Filter{Types: event.Problems})
	slog.New(bus.Handler(shout.WithService("shop"))).Debug("ordered")
	slog.New(bus.Handler(shout.WithService("bank"))).Error("declined")
	bus.Flush()

	assert.ElementsMatch(t, []string{"ordered", "declined"}, all.Messages())
	assert.Equal(t, []string{"declined"}, problems.Messages(shouttest.Service("bank")))
	problems.ExpectNone(shouttest.Service("shop"))
}

func TestBusKeepsHistoryThroughAnOutage(t *testing.T) {
	bus := shouttest.NewBus(t)
	logger := slog.New(bus.Handler(shout.WithErrorHandler(func(error) {})))
	logger.Info("before")
	bus.Flush()
	bus.Stop()
	logger.Info("during")
	bus.Start()
	bus.Flush()

	rec := shouttest.NewRecorder(t)
	bus.Subscribe(rec, event.Filter{}, sink.WithDurable("late"))
	rec.Wait(shouttest.Message("during"))
	assert.Equal(t, []string{"before", "during"}, rec.Messages())
}
