package job

import (
	"context"
	"sync"
	"time"

	"github.com/shout/shout/internal/ctxtime"
)

const (
	roundGap        = 5 * time.Millisecond
	maxUnsettled    = 1024
	maxResultsBytes = 256 << 10 // in one message, unless one outcome is larger
)

// An ending is a job whose outcome has yet to be stored.
type ending struct {
	claim *claim
	outcome
}

// A batch is outcomes of one block, which are stored as one message.
type batch struct {
	subject string
	lines   []byte
	claims  []*claim
}

// settle stores outcomes and only then acknowledges their jobs, until endings
// is closed. Those that arrive while it waits for the server go together in the
// next round. Once ctx has ended it gives up, and returns how many jobs it left
// in the queue.
func (w *worker) settle(ctx context.Context) (abandoned int) {
	var round []ending
	var last time.Time
	for first := range w.endings {
		// A busy worker lets a round fill. A quiet one stores each outcome at once.
		if len(round) > 1 && len(w.endings) < maxUnsettled/4 {
			time.Sleep(roundGap - time.Since(last))
		}
		last = time.Now()
		round = append(round[:0], first)
		for range len(w.endings) {
			round = append(round, <-w.endings)
		}
		batches := w.pack(round)
		clear(round)
		stored := make([]bool, len(batches))
		var storing sync.WaitGroup
		for i, b := range batches {
			storing.Go(func() { stored[i] = w.storeBatch(ctx, b) })
		}
		storing.Wait()
		for i, b := range batches {
			for _, c := range b.claims {
				if stored[i] {
					w.claims.ack(c)
				} else {
					w.claims.postpone(c, 0)
					abandoned++
				}
			}
		}
	}
	return abandoned
}

func (w *worker) pack(round []ending) (batches []*batch) {
	limit := min(maxResultsBytes, int(w.nc.MaxPayload()))
	open := map[string]*batch{}
	var line []byte
	for i := range round {
		e := &round[i]
		line = e.appendLine(line[:0])
		block := e.id[:blockLength]
		b := open[block]
		if b == nil || len(b.lines)+len(line) > limit {
			likely := min(blockSize, len(round)-i)
			b = &batch{subject: w.subject("result", block), lines: make([]byte, 0, min(likely*(len(line)+8), limit)), claims: make([]*claim, 0, likely)}
			open[block], batches = b, append(batches, b)
		}
		b.lines, b.claims = append(b.lines, line...), append(b.claims, e.claim)
	}
	return batches
}

// storeBatch tries until it succeeds. Storing an outcome twice does no harm.
func (w *worker) storeBatch(ctx context.Context, b *batch) bool {
	for limit := 2 * time.Second; ctx.Err() == nil && !w.nc.IsClosed(); limit += time.Second {
		if w.nc.IsConnected() {
			try, cancel := context.WithTimeout(ctx, limit)
			_, err := w.js.Publish(try, b.subject, b.lines)
			cancel()
			if err == nil {
				w.trouble.Clear("outcomes", "job: outcomes are stored again")
				return true
			}
			w.trouble.Raise("outcomes", w.explain("store outcomes", err))
		}
		ctxtime.Sleep(ctx, retryGap)
	}
	return false
}
