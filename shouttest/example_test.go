package shouttest_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/shouttest"
	"github.com/shout/shout/sink/text"
)

var t *testing.T // stands for the argument of a test

func ExampleRecorder() {
	rec := shouttest.NewRecorder(t)
	rec.Logger().Warn("payment declined", "order", 7)

	rec.Expect(shouttest.Message("declined"), shouttest.Field("order", 7))
	rec.ExpectNone(shouttest.Type(event.Error, event.Fatal))
}

func ExampleBus() {
	bus := shouttest.NewBus(t)
	rec := bus.Record()
	slog.New(bus.Handler(shout.WithService("shop"))).Info("order placed")

	rec.Wait(shouttest.Service("shop"), shouttest.Message("placed"))
}

func ExampleTestSink() {
	shouttest.TestSink(t, func(*testing.T) shouttest.Fixture {
		var out strings.Builder
		return shouttest.Fixture{Sink: text.New(&out), Stored: out.String}
	})
}
