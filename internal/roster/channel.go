package roster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/local"
)

// Nothing says how many programs a cluster has, so their answers are collected
// until they pause.
const (
	firstAnswerWait = 3 * time.Second
	nextAnswerWait  = 500 * time.Millisecond
	longestWait     = 10 * time.Second
)

// A Channel reaches programs: all those on a cluster, or the one at the other
// end of a local link.
type Channel struct {
	Conn   *nats.Conn
	Prefix string

	// Run and Done are those of a local link, and blank for a cluster.
	Run  string
	Done <-chan struct{}
}

// RollCall returns the programs that answer.
func (c Channel) RollCall(ctx context.Context) ([]control.Presence, error) {
	return c.ask(ctx, control.RollCallSubject(c.Prefix), nil, c.Run != "")
}

// Lease sends a lease, and returns the answers of the programs that it names.
// In each, Leasable says whether the program took it.
func (c Channel) Lease(ctx context.Context, lease control.Lease) ([]control.Presence, error) {
	if c.Run != "" {
		// A program that is not named does not answer, so do not wait for it.
		there, err := c.RollCall(ctx)
		if len(there) == 0 || !Names(lease, there[0]) {
			return nil, err
		}
	}
	return c.ask(ctx, control.LeaseSubject(c.Prefix), encode(lease), c.Run != "" || lease.Run != "")
}

// Tell sends a lease and asks for no answer.
func (c Channel) Tell(lease control.Lease) error {
	return c.Conn.Publish(control.LeaseSubject(c.Prefix), encode(lease))
}

func encode(lease control.Lease) []byte {
	request, _ := json.Marshal(lease) // fails only for Seconds that are not a number
	return request
}

// Names reports whether a lease is meant for a program.
func Names(lease control.Lease, p control.Presence) bool {
	return lease.Services.Match(p.Service) && lease.Hosts.Match(p.Host) && (lease.Run == "" || lease.Run == p.Run)
}

func (c Channel) ask(ctx context.Context, subject string, request []byte, onlyOne bool) ([]control.Presence, error) {
	inbox, err := c.Conn.SubscribeSync(c.Conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }()
	earlier := c.Conn.LastError()
	if err := c.Conn.PublishRequest(subject, inbox.Subject, request); err != nil {
		return nil, err
	}

	var answers []control.Presence
	for wait, end := firstAnswerWait, time.Now().Add(longestWait); ; wait = nextAnswerWait {
		next, cancel := context.WithTimeout(ctx, min(wait, time.Until(end)))
		msg, err := inbox.NextMsgWithContext(next)
		cancel()
		if err != nil {
			// The server reports a refusal apart from the request.
			if last := c.Conn.LastError(); len(answers) == 0 && errors.Is(last, nats.ErrPermissionViolation) && !errors.Is(last, earlier) {
				return nil, conn.Denied(last)
			}
			if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
				err = ctx.Err()
			}
			return answers, err
		}
		for p := range presences(msg) {
			answers = append(answers, p)
		}
		if onlyOne && len(answers) > 0 {
			return answers, nil
		}
	}
}

// An Ask is [Channel.RollCall], or a function that calls [Channel.Lease].
type Ask func(Channel, context.Context) ([]control.Presence, error)

// Visit asks the cluster that the settings name, or else each local program,
// and returns the answers in order of service, host and pid.
func Visit(ctx context.Context, settings conn.Settings, ask Ask) (answers []control.Presence, err error) {
	if settings.URL == "" {
		answers, err = visitLocal(ctx, settings, ask)
	} else {
		answers, err = visitCluster(ctx, settings, ask)
	}
	slices.SortFunc(answers, compare)
	return answers, err
}

func visitCluster(ctx context.Context, settings conn.Settings, ask Ask) ([]control.Presence, error) {
	nc, err := settings.Connect()
	if err != nil {
		return nil, err
	}
	defer nc.Close()
	answers, err := ask(Channel{Conn: nc, Prefix: settings.Prefix}, ctx)
	if err != nil {
		return nil, fmt.Errorf("asking on %s: %w", settings, err)
	}
	return answers, nil
}

func visitLocal(ctx context.Context, settings conn.Settings, ask Ask) ([]control.Presence, error) {
	var (
		mu      sync.Mutex
		answers []control.Presence
	)
	follower, err := local.Follow(settings.Dir, func(link local.Link) {
		if !link.Initial {
			return
		}
		// An error means that the program has just left.
		answer, _ := ask(Channel{link.Conn, settings.Prefix, link.Run, link.Done}, ctx)
		mu.Lock()
		defer mu.Unlock()
		answers = append(answers, answer...)
	})
	if err != nil {
		return nil, err
	}
	follower.Close()
	return answers, ctx.Err()
}
