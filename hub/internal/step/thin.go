package step

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/shout/shout/event"
)

// SampleArgs are the arguments of [Sample].
type SampleArgs struct {
	Rate float64 `shout:"main,required"` // the share to keep
	By   []Name  // events with the same values are kept or rejected together
}

var errNotSampled = errors.New("not in the sample")

// Sample returns a step that keeps a share of the events. The choice depends on
// the event alone, so every sink and every hub makes the same one.
func Sample(args SampleArgs) (Func, error) {
	if args.Rate <= 0 || args.Rate > 1 {
		return nil, errors.New("the rate is the share to keep: above 0 and at most 1, such as 0.1 for a tenth")
	}
	var key []byte
	return func(e *event.Event) error {
		if key = appendKey(key[:0], args.By, e); len(key) == len(args.By) { // it has none of them
			key = binary.LittleEndian.AppendUint64(append(key, e.Run...), e.Seq)
			if e.Seq == 0 {
				key = e.AppendJSON(key)
			}
		}
		if float64(xxhash.Sum64(key)>>11) >= args.Rate*(1<<53) {
			return errNotSampled
		}
		return nil
	}, nil
}

func appendKey(key []byte, names []Name, e *event.Event) []byte {
	for _, name := range names {
		key = append(append(key, name.get(e)...), '\n')
	}
	return key
}

// RateLimitArgs are the arguments of [RateLimit].
type RateLimitArgs struct {
	Events int           `shout:"main,required"`
	Per    time.Duration // by default a second
	By     []Name        // each set of values has a limit of its own
}

// maxWindows bounds the counts that a rate limit keeps. Past it, the one that
// has been idle longest starts again.
const maxWindows = 1 << 16

// RateLimit returns a step that passes the first events of each period. Periods
// go by the events' own times, so a route that catches up rejects no more than
// it would have live.
func RateLimit(args RateLimitArgs) (Func, error) {
	if args.Events < 1 || args.Per < 0 {
		return nil, errors.New("events and per must be above zero")
	}
	period := cmp.Or(args.Per, time.Second)
	errOver := fmt.Errorf("over the limit of %d in %s", args.Events, period)
	counts, err := simplelru.NewLRU[uint64, int](maxWindows, nil)
	var key []byte
	return func(e *event.Event) error {
		at := e.Time
		if at.IsZero() {
			at = time.Now()
		}
		key = binary.LittleEndian.AppendUint64(appendKey(key[:0], args.By, e), uint64(at.Truncate(period).UnixNano()))
		window := xxhash.Sum64(key)
		count, _ := counts.Get(window)
		if count >= args.Events {
			return errOver
		}
		counts.Add(window, count+1)
		return nil
	}, err
}
