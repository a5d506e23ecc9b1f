package search

import (
	"context"
	"sync"
	"time"

	"github.com/shout/shout/internal/feed"
)

// Most of a search's time goes to the server's unpacking of the stream's
// blocks, which have up to 8 MiB. It unpacks those at the ends of each read
// twice, so long reads are much quicker than short ones.
const (
	stretchBytes = 128 << 20
	// lanes is how many parts of a long stretch are read at once, so that the
	// server unpacks one while another is decoded.
	lanes = 2
)

// longestSpan returns about how many sequences make stretchBytes.
func longestSpan(s *feed.Stream) uint64 {
	state := &s.Info.State
	return min(max(stretchBytes*state.Msgs/max(state.Bytes, 1), 1), maxSpan)
}

// readStretch calls each for the messages from first to last, one at a time but
// in no order, until it fails. It returns when the oldest of them was stored.
func readStretch(ctx context.Context, s *feed.Stream, first, last uint64, each func(*feed.Stored) error) (oldest time.Time, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		mu      sync.Mutex
		reading sync.WaitGroup
	)
	take := func(m *feed.Stored) {
		mu.Lock()
		defer mu.Unlock()
		if oldest.IsZero() || m.Time.Before(oldest) {
			oldest = m.Time
		}
		if err := each(m); err != nil {
			stop(err)
		}
	}
	part := max((last-first)/lanes+1, longestSpan(s)/4)
	for low := first; low <= last; low += part {
		reading.Go(func() {
			if err := s.Read(ctx, low, min(low+part-1, last), ctx.Err, take); err != nil {
				stop(err)
			}
		})
	}
	reading.Wait()
	return oldest, context.Cause(ctx)
}
