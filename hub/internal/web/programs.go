package web

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/shout/shout/internal/control"
	"github.com/shout/shout/internal/roster"
)

const (
	debugLease = 10 * time.Minute
	// Heartbeats are too rare for live rates, so the roll is called while
	// someone looks: this often, and less often the more programs answer.
	rollCallPause      = 3 * time.Second
	rollCallPerProgram = 10 * time.Millisecond
)

// programs knows who is there, and whose debug events were switched on here.
type programs struct {
	ctx     context.Context
	channel roster.Channel
	roster  roster.Roster

	mu           sync.Mutex
	nextRollCall time.Time
	debugUntil   map[string]time.Time // by run
}

type program struct {
	roster.Program
	DebugUntil time.Time `json:"debug_until,omitzero"`
}

func watchPrograms(ctx context.Context, config Config) (*programs, error) {
	p := &programs{ctx: ctx, channel: roster.Channel{Conn: config.Conn, Prefix: config.Prefix}, debugUntil: make(map[string]time.Time)}
	return p, p.roster.Watch(ctx, p.channel)
}

func (p *programs) serveList(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, map[string][]program{"programs": p.list(time.Now())})
}

func (p *programs) list(now time.Time) []program {
	known := p.roster.Snapshot()
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.After(p.nextRollCall) {
		p.nextRollCall = now.Add(rollCallPause + time.Duration(len(known))*rollCallPerProgram)
		go func() {
			answers, _ := p.channel.RollCall(p.ctx) // those that do not answer fall silent
			p.roster.Hear(answers...)
		}()
	}
	maps.DeleteFunc(p.debugUntil, func(_ string, until time.Time) bool { return now.After(until) })
	list := make([]program, len(known))
	for i, k := range known {
		list[i] = program{k, p.debugUntil[k.Run]}
	}
	return list
}

// serveDebug starts or renews a program's lease for PUT, and ends it for DELETE.
func (p *programs) serveDebug(w http.ResponseWriter, r *http.Request) error {
	run := r.PathValue("run")
	lease := control.Lease{ID: "web", Run: run, Level: slog.LevelDebug}
	var until time.Time
	if r.Method == http.MethodPut {
		lease.Seconds, until = debugLease.Seconds(), time.Now().Add(debugLease)
	}
	answers, err := p.channel.Lease(r.Context(), lease)
	switch {
	case err != nil:
		return err
	case len(answers) == 0:
		return refuse(http.StatusNotFound, errors.New("the program did not answer"))
	case !answers[0].Leasable:
		return refuse(http.StatusConflict, errors.New("the program declined: "+roster.HowToOptIn))
	}
	p.roster.Hear(answers...)
	p.mu.Lock()
	p.debugUntil[run] = until
	p.mu.Unlock()
	return writeJSON(w, program{roster.ProgramOf(answers[0]), until})
}
