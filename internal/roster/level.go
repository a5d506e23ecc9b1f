package roster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/glob"
	"github.com/shout/shout/internal/query"
)

// ParseLease returns the lease for the arguments of "shout level". target is
// SERVICES[/COMPONENTS]. level is a level's name, or "reset" to end the lease
// that the same target and hosts were given.
func ParseLease(target string, hosts []string, level string, length time.Duration) (control.Lease, error) {
	var services, components query.List
	before, after, _ := strings.Cut(target, "/")
	_, _ = services.Set(before), components.Set(after)
	lease := control.Lease{
		ID:       fmt.Sprintf("level %s/%s@%s", &services, &components, strings.Join(hosts, ",")),
		Services: glob.Patterns(services), Components: glob.Patterns(components), Hosts: hosts,
	}
	switch {
	case len(services) == 0:
		return lease, errors.New("name a service, or '*' for all")
	case strings.EqualFold(level, "reset"):
		return lease, nil
	case length <= 0 || length > control.MaxLease:
		return lease, fmt.Errorf("-for must be above 0 and at most %.0fh", control.MaxLease.Hours())
	}
	if t, err := event.ParseType(level); err == nil && t != event.Meta {
		lease.Level = t.Level()
	} else if lease.Level.UnmarshalText([]byte(level)) != nil {
		return lease, fmt.Errorf("unknown level %q: use debug, info, warn, error, one such as debug-4, or reset", level)
	}
	lease.Seconds = length.Seconds()
	return lease, nil
}

// SetLevel sends a lease, and writes a line to w for each program that it
// names. It fails if none took it.
func SetLevel(ctx context.Context, w io.Writer, settings conn.Settings, lease control.Lease) error {
	answers, err := Visit(ctx, settings, func(c Channel, ctx context.Context) ([]control.Presence, error) {
		return c.Lease(ctx, lease)
	})
	if err != nil {
		return err
	}
	if len(answers) == 0 {
		return errors.New("no running program matches; 'shout ps' lists them")
	}
	end := time.Now().Add(time.Duration(lease.Seconds * float64(time.Second)))
	err = errors.New("no program took the level")
	for _, p := range answers {
		outcome := fmt.Sprintf("sends %s and above until %s", strings.ToLower(lease.Level.String()), end.Format(time.TimeOnly))
		switch {
		case !p.Leasable:
			outcome = "declined: " + HowToOptIn
		case lease.Seconds == 0:
			outcome = "lease ended"
		case lease.Level > slog.LevelDebug:
			outcome += ", besides what its own level (" + cell(p.Level) + ") lets through"
		}
		if p.Leasable {
			err = nil
		}
		fmt.Fprintf(w, "%s: %s\n", Describe(p), outcome)
	}
	return err
}
