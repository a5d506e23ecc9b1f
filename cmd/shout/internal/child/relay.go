package child

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/crash"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/ingest"
	"github.com/shout/shout/internal/logctx"
	"github.com/shout/shout/internal/logline"
	"github.com/shout/shout/internal/salvage"
	"github.com/shout/shout/internal/trouble"
)

// A relay ships events for a program through a handler, as the program would if
// it shouted itself. So it is never held up, and has a spool for an outage.
type relay struct {
	Options
	handler     *shout.Handler
	destination string
	origin      event.Event
	secrets     *encode.Secrets
	started     time.Time
}

func openRelay(o Options) (*relay, error) {
	s := o.Settings
	r := &relay{Options: o, destination: conn.LocalDestination, secrets: encode.NewSecrets(o.Secrets), started: time.Now()}
	if s.URL != "" {
		client, err := s.Client()
		if err != nil {
			return nil, err
		}
		r.destination = conn.Destination(client, s.Prefix)
	}
	r.origin.Service = o.Service
	r.origin.Host, _ = os.Hostname()
	r.handler = shout.NewHandler(
		shout.WithService(o.Service), shout.WithURL(s.URL), shout.WithPrefix(s.Prefix), shout.WithDir(string(s.Dir)),
		shout.WithCredentials(s.Creds), shout.WithCA(s.CA), shout.WithClientCert(s.Cert, s.Key), shout.WithNATSOptions(s.Options...),
	)
	return r, nil
}

func (r *relay) close() { _ = r.handler.Close() } // it tells of what it could not send

// send ships an event under the relay's service, since a run has only one.
func (r *relay) send(e event.Event) {
	if e.Service != "" && e.Service != r.Service {
		members := []event.Member{{Key: "service", Value: event.String(e.Service)}}
		for key, value := range e.Fields.Members() {
			if key == "service" {
				members[0].Key = "source_service"
			}
			members = append(members, event.Member{Key: key, Value: value})
		}
		e.Fields = event.Object(members...)
	}
	e.Service, e.Host, e.PID = r.Service, cmp.Or(e.Host, r.origin.Host), cmp.Or(e.PID, r.origin.PID)
	ingest.Admit(&e, r.secrets, time.Now())
	_ = r.handler.Handle(logctx.Relay(&e), slog.Record{}) // it never fails
}

func (r *relay) publishLines(out *output) {
	lines := logline.NewReader(out)
	lines.Defaults, lines.FixedService, lines.Location = r.origin, true, r.Location
	lines.Defaults.Component = cmp.Or(r.Component, out.name)
	for {
		var e event.Event
		if _, err := lines.Next(&e); err != nil {
			return
		}
		// A handler on this host has just numbered it, and so ships it. It came
		// through a JSON sink, which puts no mark.
		if shipped := e.Seq != 0 && e.Host == r.origin.Host && !e.Time.Before(r.started); !shipped {
			r.send(e)
		}
	}
}

// salvage sends what shouting programs that are dead now left for this bus. The
// program may be a script that ran any of them.
func (r *relay) salvage() {
	if r.Settings.URL == "" {
		r.sendLocalCrashes()
		return
	}
	if r.handler.Flush(context.Background()) != nil {
		return // the bus is away, so it all stays for the next start
	}
	if _, err := salvage.Send(context.Background(), salvage.Options{Settings: r.Settings}); err != nil {
		trouble.Print(fmt.Errorf("cannot send what the program left: %w", err))
	}
}

// sendLocalCrashes leaves the reports for later if no listener has come.
func (r *relay) sendLocalCrashes() {
	parent, err := r.Settings.Dir.State(dirs.Crashes, conn.LocalDestination)
	if err != nil || !r.handler.Stats().Connected {
		return
	}
	services, _ := os.ReadDir(parent) // with no directory there are none
	for _, service := range services {
		for _, report := range crash.Collect(filepath.Join(parent, service.Name())) {
			const clockSlack = time.Second // a file's time is coarse
			recent := report.Event.Time.After(r.started.Add(-clockSlack))
			if recent {
				r.send(report.Event)
			}
			report.Done(recent && r.handler.Flush(context.Background()) == nil)
		}
	}
}
