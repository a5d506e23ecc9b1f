package web

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/shout/shout/internal/jobboard"
	"github.com/shout/shout/sink"
)

const (
	jobHistory = time.Hour
	maxJobRows = 200
)

// jobs follows the jobs from the first time that someone asks, so that a hub
// whose page is never opened does no work for it.
type jobs struct {
	config Config

	mu           sync.Mutex
	tracker      *jobboard.Tracker
	subscription *sink.Subscription
}

func newJobs(config Config) *jobs { return &jobs{config: config} }

func (j *jobs) serveList(w http.ResponseWriter, r *http.Request) error {
	tracker, err := j.follow(r.Context())
	if err != nil {
		return err
	}
	rows := append([]jobboard.Row{}, tracker.Rows(time.Now())...)
	shown := min(len(rows), maxJobRows)
	return writeJSON(w, struct {
		Jobs    []jobboard.Row `json:"jobs"`
		Omitted int            `json:"omitted"`
	}{rows[:shown], len(rows) - shown})
}

func (j *jobs) follow(ctx context.Context) (*jobboard.Tracker, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.subscription != nil && j.subscription.Err() == nil {
		return j.tracker, nil
	}
	tracker := new(jobboard.Tracker)
	subscribe := func(since time.Time) (*sink.Subscription, error) {
		return sink.Subscribe(j.config.Conn, tracker, jobboard.Filter(),
			sink.WithPrefix(j.config.Prefix), sink.WithSince(since), sink.WithErrorHandler(func(error) {}))
	}
	subscription, err := subscribe(time.Now().Add(-jobHistory))
	if errors.Is(err, sink.ErrNoStream) {
		subscription, err = subscribe(time.Time{})
	}
	if err != nil {
		return nil, err
	}
	j.tracker, j.subscription = tracker, subscription
	return tracker, subscription.Flush(ctx) // so that the first answer has the history
}

func (j *jobs) close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.subscription == nil {
		return nil
	}
	return j.subscription.Close()
}
