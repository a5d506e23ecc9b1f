package shouttest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shout/shout/event"
	"github.com/shout/shout/shouttest"
	"github.com/shout/shout/sink"
)

// A store is a sink that keeps batches, after fault has had its way with them.
type store struct {
	fault   func([]event.Event) ([]event.Event, error)
	batches [][]event.Event
}

func (s *store) Write(_ context.Context, events []event.Event) error {
	events, err := s.fault(events)
	s.batches = append(s.batches, events)
	return err
}

func (s *store) text() string {
	var all strings.Builder
	for _, e := range slices.Concat(s.batches...) {
		all.WriteString(e.Message)
	}
	return all.String()
}

// faults are by the check that must catch them.
var faults = map[string]func([]event.Event) ([]event.Event, error){
	"keeps_order": func(events []event.Event) ([]event.Event, error) {
		events = slices.Clone(events)
		slices.Reverse(events)
		return events, nil
	},
	"takes_an_empty_batch": func(events []event.Event) ([]event.Event, error) {
		return []event.Event{events[0]}, nil
	},
	"takes_a_large_batch": func(events []event.Event) ([]event.Event, error) {
		return slices.Clone(events[len(events)/2:]), nil
	},
	"does_not_keep_the_slice": func(events []event.Event) ([]event.Event, error) {
		return events, nil
	},
	"survives_odd_events": func([]event.Event) ([]event.Event, error) {
		return nil, errors.New("no service")
	},
	"keeps_text_after_a_bad_byte": func(events []event.Event) ([]event.Event, error) {
		return slices.Clone(events), nil
	},
	"is_honest_when_cancelled": func([]event.Event) ([]event.Event, error) {
		return nil, &sink.RejectedError{Count: 1, Err: context.Canceled}
	},
	"is_honest_when_broken": func([]event.Event) ([]event.Event, error) { return nil, nil },
}

func TestSuiteCatchesFaults(t *testing.T) {
	const variable = "SHOUTTEST_FAULT"
	if fault := faults[os.Getenv(variable)]; fault != nil {
		shouttest.TestSink(t, func(*testing.T) shouttest.Fixture {
			s := &store{fault: fault}
			return shouttest.Fixture{Sink: s, Stored: s.text, Break: func() func() { return func() {} }}
		})
		return
	}
	for check := range faults {
		cmd := exec.Command(os.Args[0], "-test.run="+t.Name()+"/"+check)
		cmd.Env = append(os.Environ(), variable+"="+check)
		out, _ := cmd.CombinedOutput()
		assert.Contains(t, string(out), "--- FAIL: "+t.Name()+"/"+check)
	}
}
