package rig

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// A Workload is a way of logging.
type Workload struct {
	Name       string
	Goroutines int
	// Prepare returns a function that logs the i'th event, exactly one.
	Prepare func(*slog.Logger) func(i int)
}

// Run logs n events, and returns how long the calls took.
func (w Workload) Run(h slog.Handler, n int) time.Duration {
	call, start := w.Prepare(slog.New(h)), time.Now()
	var wg sync.WaitGroup
	for g := range w.Goroutines {
		wg.Go(func() {
			for i := g * n / w.Goroutines; i < (g+1)*n/w.Goroutines; i++ {
				call(i)
			}
		})
	}
	wg.Wait()
	return time.Since(start)
}

// Mixed is the main workload: five components, interleaved; 90% info with five
// attributes, 8% warnings and 2% errors.
var Mixed = Workload{"mixed", 1, mixed(5)}

// Workloads are all of them. The last is never profiled or tuned on.
var Workloads = []Workload{
	Mixed,
	{"no attributes", 1, bare},
	{"20 attributes", 1, wide},
	{"long strings", 1, wordy},
	{"With per request", 1, perRequest},
	{"1 component", 1, mixed(1)},
	{"200 components", 1, mixed(200)},
	{"2 goroutines", 2, mixed(5)},
	{"64 goroutines", 64, mixed(5)},
	{"key-value pairs", 1, pairs},
	{"log bridge", 1, bridge},
	{"untuned", 1, untuned},
}

var (
	ctx        = context.Background()
	errTimeout = errors.New("dial tcp 192.0.2.7:5432: i/o timeout")
	paths      = []string{"/api/v1/orders", "/healthz", "/api/v1/users/81723/cart", "/static/app.js"}
)

func mixed(components int) func(*slog.Logger) func(int) {
	return func(root *slog.Logger) func(int) {
		loggers := make([]*slog.Logger, components)
		for i := range loggers {
			loggers[i] = root.With("component", fmt.Sprint("part", i))
		}
		return func(i int) {
			switch l, roll := loggers[i%components], i*37%101; {
			case roll < 2:
				l.LogAttrs(ctx, slog.LevelError, "query failed", slog.Any("err", errTimeout), slog.Int("attempt", i%5))
			case roll < 10:
				l.LogAttrs(ctx, slog.LevelWarn, "slow query", slog.Duration("took", time.Duration(i)*time.Microsecond), slog.String("table", "orders"))
			default:
				l.LogAttrs(ctx, slog.LevelInfo, "request served", slog.String("method", "GET"), slog.String("path", paths[i%len(paths)]),
					slog.Int("status", 200), slog.Int("bytes", i), slog.Duration("took", time.Duration(i%9000)*time.Microsecond))
			}
		}
	}
}

func bare(l *slog.Logger) func(int) {
	return func(int) { l.LogAttrs(ctx, slog.LevelInfo, "cache warmed") }
}

type customer struct {
	ID      int      `json:"id"`
	Name    string   `json:"name"`
	Premium bool     `json:"premium"`
	Tags    []string `json:"tags"`
}

func wide(l *slog.Logger) func(int) {
	who := &customer{81723, "Example Ltd", true, []string{"b2b", "eu"}}
	when := time.Now()
	return func(i int) {
		l.LogAttrs(ctx, slog.LevelInfo, "order placed",
			slog.Int("order", i), slog.String("currency", "EUR"), slog.Float64("total", float64(i%10000)/100), slog.Bool("gift", i%2 == 0),
			slog.Time("placed", when), slog.Duration("took", time.Duration(i)), slog.Any("customer", who), slog.Any("err", errTimeout),
			slog.GroupAttrs("http", slog.String("method", "POST"), slog.String("path", paths[0]), slog.Int("status", 201), slog.Int("bytes", i%5000)),
			slog.GroupAttrs("db", slog.String("table", "orders"), slog.Int("rows", 3), slog.Duration("wait", 140*time.Microsecond), slog.Bool("replica", false)),
			slog.String("region", "eu-west"), slog.String("warehouse", "north"), slog.Int("items", i%7), slog.Uint64("cart", uint64(i)<<20))
	}
}

func wordy(l *slog.Logger) func(int) {
	long := strings.Repeat("the quick brown fox jumps over the lazy dog ", 12)
	foreign := strings.Repeat("Größe 日本語のテキスト привет ", 4)
	quoted := `SELECT "id", "name" FROM "users" WHERE path = 'C:\temp'` + "\n\tORDER BY \"name\""
	return func(int) {
		l.LogAttrs(ctx, slog.LevelInfo, "template rendered", slog.String("body", long), slog.String("title", foreign), slog.String("query", quoted))
	}
}

func perRequest(root *slog.Logger) func(int) {
	return func(i int) {
		l := root.With(slog.String("request", "c9f0f895fb98ab91"), slog.Int("user", i), slog.String("path", paths[i%len(paths)]))
		l.LogAttrs(ctx, slog.LevelInfo, "request served", slog.Int("status", 200), slog.Int("bytes", i))
	}
}

func pairs(l *slog.Logger) func(int) {
	return func(i int) {
		l.Info("request served", "method", "GET", "path", paths[i%len(paths)], "status", 200, "bytes", i, "took", time.Duration(i%9000)*time.Microsecond)
	}
}

func bridge(l *slog.Logger) func(int) {
	slog.SetDefault(l)
	return func(i int) { log.Printf("served %s in %d ms", paths[i%len(paths)], i%900) }
}

func untuned(root *slog.Logger) func(int) {
	l := root.With("node", "worker-12").WithGroup("job")
	labels := map[string]string{"queue": "mail", "tenant": "example"}
	retries := []int{1, 2, 4, 8}
	return func(i int) {
		switch i % 3 {
		case 0:
			l.Info("job picked up", "id", uint64(i)*2654435761, "labels", labels, "load", float64(i%977)/977)
		case 1:
			l.Warn("job will be retried", "delays", retries, "cause", fmt.Errorf("smtp: %w", errTimeout))
		default:
			l.Info("job done", slog.Group("timing", "queued", time.Duration(i)*time.Millisecond, "at", time.Unix(int64(i), 0)), "ok", true)
		}
	}
}
