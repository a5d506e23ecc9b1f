package job

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// pollInterval is how often a waiter looks for an outcome without being told
// of one. It covers notices that were lost.
const pollInterval = time.Second

// emptyEvery is after how many polls a waiter checks that the job can still come.
const emptyEvery = 15

// A block indexes the stored outcomes of one block of ids, so that its messages
// are scanned once however many callers wait.
type block struct {
	turn chan struct{}     // held while the fields below are used
	read uint64            // the stream sequence up to which it is indexed
	at   [blockSize]uint64 // where each job's first outcome is; 0 if not seen
}

// await returns a job's outcome once it is stored.
func (s *store) await(ctx context.Context, id string) (outcome, error) {
	parts, err := parseID(id)
	if err != nil {
		return outcome{}, err
	}
	line, err := s.find(ctx, parts, 0)
	if line != "" {
		return decodeOutcome(line)
	}
	notices := make(chan *nats.Msg, 2*blockSize)
	sub, subErr := s.nc.ChanSubscribe(s.subject("stored", parts.block), notices)
	if subErr != nil {
		return outcome{}, s.explain("wait for "+id, subErr)
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only if the connection is closed
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()

	var upTo uint64
	for empty, polls := false, 0; ; {
		trouble := err
		switch line, err = s.find(ctx, parts, upTo); {
		case line != "":
			return decodeOutcome(line)
		case errors.Is(err, nats.ErrConnectionClosed), errors.Is(err, jetstream.ErrStreamNotFound):
			return outcome{}, s.explain("wait for "+id, err)
		case ctx.Err() != nil && trouble != nil && !errors.Is(trouble, ctx.Err()):
			return outcome{}, fmt.Errorf("%w, after %w", ctx.Err(), s.explain("wait for "+id, trouble))
		case ctx.Err() != nil:
			return outcome{}, ctx.Err()
		case err == nil && empty:
			// A job leaves the queue only after its outcome is stored.
			return outcome{}, fmt.Errorf("%w: queue %s has no record of %s", ErrUnknown, s.name, id)
		}
		upTo, empty = 0, false
		select {
		case <-ctx.Done():
		case notice := <-notices:
			upTo, _ = strconv.ParseUint(notice.Header.Get(jetstream.SequenceHeader), 10, 64)
		case <-poll.C:
			empty = polls%emptyEvery == 0 && s.empty(ctx)
			polls++
		}
	}
}

// empty reports whether the queue surely holds no job, waiting or running.
func (s *store) empty(ctx context.Context) bool {
	_, err := s.waiting.GetLastMsgForSubject(ctx, s.queueSubject)
	return errors.Is(err, jetstream.ErrMsgNotFound)
}

// find returns the line of a job's first outcome, or "" if none is stored. If
// upTo is not 0, it looks no further than that stream sequence.
func (s *store) find(ctx context.Context, id idParts, upTo uint64) (string, error) {
	b, ok := s.blocks.Get(id.block)
	if !ok {
		b = &block{turn: make(chan struct{}, 1)}
		if first, ok, _ := s.blocks.PeekOrAdd(id.block, b); ok {
			b = first
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience/2)
	defer cancel()
	select {
	case b.turn <- struct{}{}:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	msg, err := s.scan(ctx, b, id, upTo)
	at := b.at[id.index]
	<-b.turn
	if at != 0 && msg == nil {
		msg, err = s.results.GetMsg(ctx, at)
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return "", nil
	}
	if msg != nil {
		for line := range strings.Lines(string(msg.Data)) {
			if parts, _ := parseID(outcomeID(line)); parts == id {
				return line, nil
			}
		}
	}
	return "", err
}

// scan indexes further messages of a block. It returns the one in which it came
// upon the job, if it did.
func (s *store) scan(ctx context.Context, b *block, id idParts, upTo uint64) (*jetstream.RawStreamMsg, error) {
	for b.at[id.index] == 0 && (upTo == 0 || b.read < upTo) {
		msg, err := s.results.GetMsg(ctx, b.read+1, jetstream.WithGetMsgSubject(s.subject("result", id.block)))
		if err != nil {
			return nil, err
		}
		b.read = msg.Sequence
		for line := range strings.Lines(string(msg.Data)) {
			if parts, err := parseID(outcomeID(line)); err == nil && b.at[parts.index] == 0 {
				b.at[parts.index] = msg.Sequence
			}
		}
		if b.at[id.index] != 0 {
			return msg, nil
		}
	}
	return nil, nil
}
