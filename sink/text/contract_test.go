package text_test

import (
	"math"
	"testing"

	"github.com/shout/shout/shouttest"
	"github.com/shout/shout/sink/text"
)

func TestContract(t *testing.T) {
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) {
			shouttest.TestSink(t, func(*testing.T) shouttest.Fixture {
				w := &diskWriter{room: math.MaxInt}
				return shouttest.Fixture{Sink: text.New(w, mode), Stored: w.String, Concurrent: true, Break: func() func() {
					w.room = 0
					return func() { w.room = math.MaxInt }
				}}
			})
		})
	}
}
