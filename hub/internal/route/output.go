package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/shout/shout/event"
	"github.com/shout/shout/hub/internal/step"
	"github.com/shout/shout/internal/admin"
	"github.com/shout/shout/internal/guard"
	"github.com/shout/shout/internal/resume"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/memory"
)

// An output is one sink of one route, behind steps of its own. It is what a
// durable subscription writes to.
type output struct {
	route, id, source string
	filter            event.Filter
	match             func(*event.Event) bool
	stages            []stage
	sink              sink.Sink
	*tally

	retry  resume.Point[bool] // whether passed is made from the batch in hand
	passed []event.Event
}

// A stage is a step, with the latest events that it has rejected.
type stage struct {
	kind     string
	apply    step.Func
	rejected *memory.Sink
	keep     *rate.Limiter // so that a step that rejects a flood stays cheap
}

const keptRejects = 1000

func newStage(plan stepPlan) (stage, error) {
	apply, err := plan.make()
	kept := memory.New(memory.WithMaxEvents(keptRejects), memory.WithMaxBytes(4<<20))
	return stage{plan.kind, apply, kept, rate.NewLimiter(100, keptRejects)}, err
}

// durable returns the name of the output's consumer.
func (o *output) durable() string { return o.route + "__" + o.id }

// Interval passes on that of a sink that collects events.
func (o *output) Interval() time.Duration {
	if paced, ok := o.sink.(interface{ Interval() time.Duration }); ok {
		return paced.Interval()
	}
	return 0
}

// Write runs the steps once for a batch, however often the sink fails on it.
func (o *output) Write(ctx context.Context, events []event.Event) error {
	return o.retry.Run(events, func(processed *bool) error {
		passed := events
		if len(o.stages) > 0 {
			if !*processed {
				o.process(events)
			}
			passed, *processed = o.passed, true
		}
		if len(passed) == 0 {
			return nil
		}
		err := guard.Call(func() error { return o.sink.Write(ctx, passed) })
		if o.noteWrite(len(passed), err) {
			clear(o.passed)
			return nil
		}
		return fmt.Errorf("%w: %w", errNoted, err)
	})
}

// errNoted marks an error that comes back through the subscription's handler.
var errNoted = errors.New("the sink failed")

func (o *output) process(events []event.Event) {
	o.passed = slices.Grow(o.passed[:0], len(events))
	for i := range events {
		o.passed = append(o.passed, events[i])
		e := &o.passed[len(o.passed)-1]
		var current *stage
		err := guard.Call(func() error {
			for i := range o.stages {
				current = &o.stages[i]
				if err := current.apply(e); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			o.reject(current, e, err)
			o.passed = o.passed[:len(o.passed)-1]
		}
	}
	o.count(func(s *admin.Sink) { s.Rejected += uint64(len(events) - len(o.passed)) })
}

func (o *output) reject(by *stage, e *event.Event, reason error) {
	if !by.keep.Allow() {
		return
	}
	fields := []event.Member{{Key: "rejected", Value: event.Object(
		event.Member{Key: "route", Value: event.String(o.route)},
		event.Member{Key: "step", Value: event.String(by.kind)},
		event.Member{Key: "reason", Value: event.String(reason.Error())},
	)}}
	for key, value := range e.Fields.Members() {
		if key == "rejected" {
			key = "rejected_"
		}
		fields = append(fields, event.Member{Key: key, Value: value})
	}
	e.Fields = event.Object(fields...)
	_ = by.rejected.Write(context.Background(), []event.Event{*e}) // one too large is still counted
}
