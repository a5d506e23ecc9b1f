package job

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/shout/shout/event"
)

// An Option configures [Open] or [Follow].
type Option func(*options)

type options struct {
	prefix  string
	onError func(error)
	since   time.Time
	history bool
}

func newOptions(opts []Option) options {
	o := options{prefix: event.DefaultPrefix}
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// WithPrefix sets the prefix that the handlers use, "shout" by default. Each
// prefix has queues of its own.
func WithPrefix(prefix string) Option { return func(o *options) { o.prefix = prefix } }

// WithErrorHandler receives the troubles that a queue rides out, such as a
// server that cannot store an outcome yet: each once, and its end once. A job's
// own error is not one of them. By default they are printed on stderr.
func WithErrorHandler(f func(error)) Option { return func(o *options) { o.onError = f } }

// WithHistory lets a queue create the stream of events, which late followers
// read, on a cluster that has none. That stream stores the events of every
// program with the prefix, for up to seven days. By default a queue creates it
// only if all the servers are on loopback or inside the program.
func WithHistory() Option { return func(o *options) { o.history = true } }

// WithSince makes Follow leave out what happened before t.
func WithSince(t time.Time) Option { return func(o *options) { o.since = t } }

// An EnqueueOption configures [Queue.Enqueue].
type EnqueueOption func(*ticket)

// WithExpiry lets no attempt begin later than d from now. The worker that finds
// the job stale drops it, and sends "expired".
func WithExpiry(d time.Duration) EnqueueOption {
	return func(t *ticket) { t.expires = time.Now().Add(d) }
}

// A WorkOption configures [Queue.Work].
type WorkOption func(*policy)

const defaultClaim = 15 * time.Second

type policy struct {
	concurrency, attempts int
	firstDelay, maxDelay  time.Duration
	claim                 time.Duration // zero leaves the queue's as it is
}

func newPolicy(opts []WorkOption) (policy, error) {
	p := policy{concurrency: runtime.GOMAXPROCS(0), attempts: 5, firstDelay: time.Second, maxDelay: 10 * time.Minute}
	for _, opt := range opts {
		opt(&p)
	}
	switch {
	case p.concurrency < 1:
		return p, errors.New("job: WithConcurrency needs 1 or more")
	case p.attempts < 1:
		return p, errors.New("job: WithAttempts needs 1 or more")
	case p.firstDelay < 0 || p.maxDelay < p.firstDelay:
		return p, errors.New("job: WithBackoff needs a first delay between 0 and the longest")
	case p.claim != 0 && p.claim < 100*time.Millisecond:
		return p, errors.New("job: WithClaim needs 100ms or more")
	}
	return p, nil
}

// backoff returns how long a job waits after its nth failure.
func (p policy) backoff(n int) time.Duration {
	delay := p.maxDelay
	if p.firstDelay <= p.maxDelay>>(n-1) {
		delay = p.firstDelay << (n - 1)
	}
	return delay - rand.N(delay/5+1)
}

// WithConcurrency sets how many jobs run at once. The default is [runtime.GOMAXPROCS].
func WithConcurrency(n int) WorkOption { return func(p *policy) { p.concurrency = n } }

// WithAttempts sets how often a job may fail before it is kept for inspection.
// The default is 5. An attempt whose worker died does not count.
func WithAttempts(n int) WorkOption { return func(p *policy) { p.attempts = n } }

// WithBackoff sets the delay after a job's first failure, which doubles after
// each further one up to longest. Up to a fifth is taken off at random. The
// defaults are 1s and 10m.
func WithBackoff(first, longest time.Duration) WorkOption {
	return func(p *policy) { p.firstDelay, p.maxDelay = first, longest }
}

// WithClaim sets how long after a worker falls silent its jobs go to another.
// It does not limit a job's running time. The setting belongs to the queue, so
// give all its workers the same. A new queue has 15s.
func WithClaim(d time.Duration) WorkOption { return func(p *policy) { p.claim = d } }
