// Package history keeps the stream that stores a prefix's events.
package history

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shout/shout/internal/ctxtime"
)

// Limits bound a stream. The oldest events go first.
type Limits struct {
	MaxAge   time.Duration
	MaxBytes int64 // before compression
	Replicas int   // 0 is three, or as many as the cluster can place
}

// The server's codes.
const (
	errUnavailable  jetstream.ErrorCode = 10008
	errNoPeers      jetstream.ErrorCode = 10005
	errNotClustered jetstream.ErrorCode = 10074
)

func config(prefix string, limits Limits) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        strings.ToUpper(strings.ReplaceAll(prefix, ".", "_")),
		Description: "Log events, kept by shout",
		Subjects:    []string{prefix + ".>"},
		Storage:     jetstream.FileStorage,
		Compression: jetstream.S2Compression,
		MaxAge:      limits.MaxAge,
		MaxBytes:    limits.MaxBytes,
		Duplicates:  min(2*time.Minute, limits.MaxAge),
		Replicas:    limits.Replicas,
		AllowDirect: true,
	}
}

// Own creates the stream on the hub's own server, or sets its limits, and
// returns its name.
func Own(ctx context.Context, js jetstream.JetStream, prefix string, limits Limits) (string, error) {
	limits.Replicas = 1
	wanted := config(prefix, limits)
	if _, err := js.CreateOrUpdateStream(ctx, wanted); err != nil {
		return "", fmt.Errorf("cannot set up the stream %s: %w", wanted.Name, err)
	}
	return wanted.Name, nil
}

// Shared returns the name of the stream that stores the prefix's events on a
// cluster, and creates it if there is none. It never changes one that exists.
// It waits for a cluster that has yet to elect a leader.
func Shared(ctx context.Context, js jetstream.JetStream, prefix string, limits Limits) (string, error) {
	for deadline := time.Now().Add(30 * time.Second); ; {
		attempt, cancel := context.WithTimeout(ctx, 3*time.Second)
		name, err := findOrCreate(attempt, js, prefix, limits)
		cancel()
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		passing := errors.Is(err, context.DeadlineExceeded) || refused && refusal.ErrorCode == errUnavailable
		if denied := js.Conn().LastError(); err != nil && errors.Is(denied, nats.ErrPermissionViolation) {
			return "", fmt.Errorf("cannot set up the stream: %w", denied)
		}
		if !passing || time.Now().After(deadline) {
			return name, err
		}
		if !ctxtime.Sleep(ctx, 250*time.Millisecond) {
			return "", ctx.Err()
		}
	}
}

func findOrCreate(ctx context.Context, js jetstream.JetStream, prefix string, limits Limits) (string, error) {
	wanted := config(prefix, limits)
	name, err := js.StreamNameBySubject(ctx, wanted.Subjects[0])
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		if err != nil {
			return "", fmt.Errorf("cannot look the stream up (is JetStream on?): %w", err)
		}
		return name, nil
	}
	choices := []int{limits.Replicas}
	if limits.Replicas == 0 {
		choices = []int{3, 2, 1}
	}
	for _, wanted.Replicas = range choices {
		if _, err = js.CreateStream(ctx, wanted); !tooManyReplicas(err) {
			break
		}
	}
	if err != nil {
		// Another hub may have been quicker.
		if name, lookup := js.StreamNameBySubject(ctx, wanted.Subjects[0]); lookup == nil {
			return name, nil
		}
		return "", fmt.Errorf("cannot create the stream %s with %d replicas: %w", wanted.Name, wanted.Replicas, err)
	}
	return wanted.Name, nil
}

// tooManyReplicas reports whether the cluster has too few servers. One that is
// merely down or full is no reason to keep fewer copies for good.
func tooManyReplicas(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (refusal.ErrorCode == errNotClustered ||
		refusal.ErrorCode == errNoPeers && strings.HasSuffix(refusal.Description, "no suitable peers for placement"))
}
