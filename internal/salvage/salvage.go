// Package salvage sends what dead programs left: their spools and their crash
// reports. A handler does the same for its own service when it starts.
package salvage

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/crash"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/ship"
	"github.com/shout/shout/internal/spool"
	"github.com/shout/shout/internal/trouble"
	"github.com/shout/shout/internal/wire"
)

// Options say what to send, and where.
type Options struct {
	Settings conn.Settings
	Service  string // blank means all
	PID      int    // of the crash reports to send; 0 means all
	// Destinations are the results of [conn.Destination], or
	// [conn.LocalDestination], whose leavings go to Settings. If there are none,
	// it is that of Settings.
	Destinations []string
}

// A Result counts what was found.
type Result struct {
	Events  uint64 // sent from spools
	Crashes int    // reports sent
	Damaged uint64 // events that could not be read
}

// String describes the result in a sentence.
func (r Result) String() string {
	if r == (Result{}) {
		return "Nothing was left for this destination."
	}
	return fmt.Sprintf("Events sent: %d. Crash reports sent: %d. Events lost to damage: %d.", r.Events, r.Crashes, r.Damaged)
}

// Send sends it all. It connects only if there is something, and gives up when
// the broker makes no progress. What it could not send stays where it is.
func Send(ctx context.Context, o Options) (Result, error) {
	client, err := o.Settings.Client(ship.ClientOptions("recover")...)
	if err != nil {
		return Result{}, err
	}
	state, err := o.Settings.Dir.State()
	if err != nil {
		return Result{}, err
	}
	if len(o.Destinations) == 0 {
		o.Destinations = []string{conn.Destination(client, o.Settings.Prefix)}
	}
	var (
		result Result
		errs   []error
	)
	for _, destination := range o.Destinations {
		spools, crashes := filepath.Join(state, dirs.Spools, destination), filepath.Join(state, dirs.Crashes, destination)
		for _, service := range servicesIn(spools, crashes) {
			if o.Service != "" && event.Token(o.Service) != service {
				continue
			}
			s := sender{o, client, &result}
			if err := s.send(ctx, service, filepath.Join(spools, service), filepath.Join(crashes, service)); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", service, err))
			}
		}
	}
	return result, errors.Join(errs...)
}

func servicesIn(parents ...string) (services []string) {
	for _, parent := range parents {
		entries, _ := os.ReadDir(parent) // with no directory there are none
		for _, entry := range entries {
			services = append(services, entry.Name())
		}
	}
	slices.Sort(services)
	return slices.Compact(services)
}

type sender struct {
	Options
	client nats.Options
	result *Result
}

func (s sender) send(ctx context.Context, service, spools, crashes string) error {
	reports := slices.DeleteFunc(crash.Collect(crashes), func(r crash.Report) bool {
		other := s.PID != 0 && r.Event.PID != s.PID
		if other {
			r.Done(false)
		}
		return other
	})
	reporter := trouble.New(func(error) {})
	if len(reports) == 0 && len(spool.NewStore(spools, 0, reporter).FindOrphans()) == 0 {
		_, err := reporter.Stats()
		return err
	}
	host, _ := os.Hostname()
	origin := event.Event{Service: service, Host: host, PID: os.Getpid(), Run: wire.NewRun()}
	shipper := ship.New(ship.Config{Origin: origin, Prefix: s.Settings.Prefix, Dir: spools, SpoolSize: math.MaxInt32 * 1024, Trouble: reporter})
	shipper.Dial(s.client, s.Settings.String())
	err := shipper.Recover(ctx)
	for _, report := range reports {
		if err == nil {
			shipper.AppendEvent(report.Event)
		}
		report.Done(err == nil) // it is in a spool now
	}
	if err = errors.Join(err, shipper.Drain()); err == nil {
		s.result.Crashes += len(reports)
	}
	shipper.Stop()
	stats := shipper.Stats()
	s.result.Events, s.result.Damaged = s.result.Events+stats.Recovered, s.result.Damaged+stats.Damaged
	if _, cause := reporter.Stats(); err != nil && cause != nil {
		return cause
	}
	return err
}
