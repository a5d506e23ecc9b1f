package shouttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
)

// A Fixture is a new sink with an empty destination, for [TestSink].
type Fixture struct {
	Sink sink.Sink

	// Stored returns what the destination holds, oldest first, as text in any
	// format in which the letters and digits of each message appear once.
	Stored func() string

	// Break, if set, makes the destination fail until repair is called.
	Break func() (repair func())

	// Concurrent says that the sink is safe for concurrent use.
	Concurrent bool

	// Summarizes says that the sink leaves out parts of large events and batches.
	Summarizes bool
}

// TestSink checks that a sink keeps the contract of [sink.Sink]. Each check is
// a subtest with a Fixture of its own from setup. A sink that is an
// [io.Closer] is closed after its check.
func TestSink(t *testing.T, setup func(t *testing.T) Fixture) {
	for _, check := range []struct {
		name string
		run  func(contract)
	}{
		{"keeps order", contract.keepsOrder},
		{"takes an empty batch", contract.takesEmptyBatch},
		{"takes a large batch", contract.takesLargeBatch},
		{"does not keep the slice", contract.doesNotKeepSlice},
		{"survives odd events", contract.survivesOddEvents},
		{"keeps text after a bad byte", contract.keepsTextAfterBadByte},
		{"is honest when cancelled", contract.isHonestWhenCancelled},
		{"is honest when broken", contract.isHonestWhenBroken},
		{"is honest when closed", contract.isHonestWhenClosed},
		{"takes concurrent writes", contract.takesConcurrentWrites},
	} {
		t.Run(check.name, func(t *testing.T) {
			c := contract{t, setup(t)}
			if closer, ok := c.Sink.(io.Closer); ok {
				defer closer.Close()
			}
			check.run(c)
		})
	}
}

// A contract is one check in progress. Its events are told apart by a number
// in their message.
type contract struct {
	*testing.T
	Fixture
}

var numberInMessage = regexp.MustCompile(`contract(\d+)x`)

func numbered(numbers ...int) []event.Event {
	events := make([]event.Event, len(numbers))
	for i, n := range numbers {
		events[i] = event.Event{
			Time: time.Now().UTC(), Service: "shop", Component: "db", Host: "web-1", PID: 4711,
			Version: event.Version, Run: "k3j4h5g6f7d8", Seq: uint64(n),
			Message: fmt.Sprintf("contract%dx", n), Fields: `{"took":"1.5s","req":{"id":7}}`,
		}
	}
	return events
}

func upTo(last int) (numbers []int) {
	for n := range last {
		numbers = append(numbers, n+1)
	}
	return numbers
}

// try calls Write, and fails the check if that panics, hangs or changes the events.
func (c contract) try(ctx context.Context, events []event.Event) error {
	c.Helper()
	before, result := slices.Clone(events), make(chan error, 1)
	panicked := make(chan string, 1)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				panicked <- fmt.Sprintf("%v\n%s", p, debug.Stack())
			}
		}()
		result <- c.Sink.Write(ctx, events)
	}()
	select {
	case report := <-panicked:
		c.Fatalf("Write panicked: %s", report)
		return nil
	case err := <-result:
		if !slices.Equal(before, events) {
			c.Fatal("Write changed the events that it was given")
		}
		return err
	case <-time.After(defaultPatience):
		c.Fatalf("Write has not returned after %v", defaultPatience)
		return nil
	}
}

func (c contract) write(events []event.Event) {
	c.Helper()
	if err := c.try(c.Context(), events); err != nil {
		c.Fatalf("Write failed: %v", err)
	}
}

// storedThrough returns the numbers at the destination, once last is among them.
func (c contract) storedThrough(last int) (numbers []int) {
	c.Helper()
	for deadline := time.Now().Add(defaultPatience); ; time.Sleep(5 * time.Millisecond) {
		numbers = nil
		for _, match := range numberInMessage.FindAllStringSubmatch(c.Stored(), -1) {
			n, _ := strconv.Atoi(match[1])
			numbers = append(numbers, n)
		}
		if slices.Contains(numbers, last) {
			return numbers
		}
		if time.Now().After(deadline) {
			c.Fatalf("Write returned nil, but event %d is not stored; these are: %s", last, brief(numbers))
		}
	}
}

func (c contract) expect(want ...int) {
	c.Helper()
	if got := c.storedThrough(want[len(want)-1]); !slices.Equal(got, want) {
		c.Fatalf("stored: %s; want: %s", brief(got), brief(want))
	}
}

func brief(numbers []int) string {
	const shown = 20
	if len(numbers) > shown {
		return fmt.Sprintf("%v and %d more", numbers[:shown], len(numbers)-shown)
	}
	return fmt.Sprint(numbers)
}

func isRejection(err error) bool { return errors.As(err, new(*sink.RejectedError)) }

func (c contract) keepsOrder() {
	c.write(numbered(1, 2, 3))
	c.write(numbered(4))
	c.write(numbered(5, 6))
	c.expect(upTo(6)...)
}

func (c contract) takesEmptyBatch() {
	c.write(nil)
	c.write(numbered(1))
	c.expect(1)
}

func (c contract) takesLargeBatch() {
	all := upTo(10_000)
	c.write(numbered(all...))
	if !c.Summarizes {
		c.expect(all...)
	}
}

func (c contract) doesNotKeepSlice() {
	batch := numbered(1, 2)
	c.write(batch)
	copy(batch, numbered(3, 4))
	c.write(batch)
	c.expect(1, 2, 3, 4)
}

// survivesOddEvents allows each to be rejected, but not to fail in a way that
// would have it tried for ever, nor to cost its neighbour.
func (c contract) survivesOddEvents() {
	const awkward = "../\x00\x1b[2J\r\n\"%s{}<&>\u2028"
	for i, odd := range []event.Event{
		{},
		{Type: event.Meta, Time: time.Unix(-1e10, 0), Level: -1000, PID: -1},
		{Type: event.Fatal, Time: time.Unix(1e11, 0), Level: 1000, Version: 99, Extra: `{"new":[]}`},
		{Service: awkward, Component: awkward, Host: awkward, Message: awkward, TraceID: awkward, Source: event.String(awkward)},
		{Fields: `{"":null,"message":{},"big":18446744073709551616,"huge":1e999,"mixed":[1,"a",[{}]]}`},
		{Fields: event.Value(strings.Repeat(`{"a":`, 900) + "1" + strings.Repeat("}", 900))},
		{Message: strings.Repeat("é ", 300_000)},
	} {
		err := c.try(c.Context(), append(numbered(i+1), odd))
		if err != nil && !isRejection(err) {
			c.Fatalf("Write failed on odd event %d, and not with a RejectedError: %v", i+1, err)
		}
		c.expect(upTo(i + 1)...)
	}
}

func (c contract) keepsTextAfterBadByte() {
	events := numbered(1)
	events[0].Message = "a\xff" + events[0].Message
	c.write(events)
	c.expect(1)
	if !utf8.ValidString(c.Stored()) {
		c.Fatal("the destination holds invalid UTF-8")
	}
}

// isHonestWhenCancelled lets a sink give up or go ahead, as long as it says which.
func (c contract) isHonestWhenCancelled() {
	ctx, cancel := context.WithCancel(c.Context())
	cancel()
	switch err := c.try(ctx, numbered(1)); {
	case err == nil:
		c.expect(1)
	case isRejection(err):
		c.Fatalf("a cancelled Write rejected its events for good: %v", err)
	}
	c.write(numbered(2))
	c.storedThrough(2)
}

func (c contract) isHonestWhenBroken() {
	if c.Break == nil {
		c.Skip("the fixture has no Break")
	}
	repair, batch := c.Break(), numbered(1, 2)
	err := c.try(c.Context(), batch)
	repair()
	if err == nil || isRejection(err) {
		c.Fatalf("Write to a broken destination returned %v; want an error that has the batch tried again", err)
	}
	c.write(batch)
	c.expect(1, 2)
}

func (c contract) isHonestWhenClosed() {
	closer, ok := c.Sink.(io.Closer)
	if !ok {
		c.Skip("the sink has no Close")
	}
	c.write(numbered(1))
	if err := closer.Close(); err != nil {
		c.Fatalf("Close failed: %v", err)
	}
	c.expect(1)
	if c.try(c.Context(), numbered(2)) == nil {
		c.expect(1, 2)
	}
}

func (c contract) takesConcurrentWrites() {
	if !c.Concurrent {
		c.Skip("the fixture is not Concurrent")
	}
	var writers sync.WaitGroup
	all := upTo(40)
	for part := range slices.Chunk(all, 5) {
		writers.Go(func() {
			if err := c.Sink.Write(c.Context(), numbered(part...)); err != nil {
				c.Errorf("Write failed: %v", err)
			}
		})
	}
	writers.Wait()
	c.write(numbered(41))
	if got := c.storedThrough(41); !slices.Equal(slices.Sorted(slices.Values(got)), upTo(41)) {
		c.Fatalf("stored: %v; want each of 1 to 41 once", got)
	}
}
