// Package job follows long work, and hands it to workers.
//
// Any task can report its progress with [Start] or [Run]. The reports are
// ordinary events, which "shout jobs" and the hub's page show as progress bars
// and [Follow] reads in Go.
//
// A [Queue] passes typed jobs to workers in any process, through a JetStream
// work queue. Each job runs at least once, so it must be safe to run twice.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/shout/shout/internal/encode"
	"github.com/shout/shout/internal/logctx"
)

// progressInterval is the least time between a job's progress events.
const progressInterval = 250 * time.Millisecond

// A Job is one run of a task. Its methods are safe for concurrent use, and
// send nothing once it has ended. Its events are sent whatever the log level.
type Job struct {
	outlet
	name, id string
	attempt  int
	queued   bool
	began    time.Time

	mu          sync.Mutex // also keeps the events in order
	ended       bool
	done, total int64
	note        string
	unsent      bool        // the progress above is yet to be sent
	pause       *time.Timer // set while progress is held back
}

type loggerKey struct{}

// WithLogger returns a context whose jobs, and workers, send their events
// through logger in place of [slog.Default]. It should have no open group.
func WithLogger(ctx context.Context, logger *slog.Logger) context.Context {
	return context.WithValue(ctx, loggerKey{}, logger)
}

// Start begins a job and sends "started", with args as in [slog.Info]. Lines
// logged with the returned context carry the job's name and id. End the job
// with [Job.Finish] or [Job.Fail].
func Start(ctx context.Context, name string, args ...any) (context.Context, *Job) {
	j := &Job{outlet: outletOf(ctx), name: cmp.Or(name, "job"), id: newID(), attempt: 1, began: time.Now()}
	return j.start(ctx, args), j
}

// Run runs f as a job, which ends with what f returns. If f panics the job
// fails, and the panic goes on.
func Run[R any](ctx context.Context, name string, f func(context.Context, *Job) (R, error)) (result R, err error) {
	ctx, j := Start(ctx, name)
	returned := false
	defer func() {
		if !returned {
			p := recover()
			j.fail(slog.LevelError, interrupted(p))
			if p != nil {
				panic(p)
			}
		}
	}()
	result, err = f(ctx, j)
	returned = true
	if err != nil {
		j.fail(slog.LevelError, failureOf(err, f))
	} else {
		j.Finish(result)
	}
	return result, err
}

// An outlet is where jobs send their own events.
type outlet struct {
	handler slog.Handler
	ctx     context.Context // lets them past levels and storm limits
}

func outletOf(ctx context.Context) outlet {
	logger, _ := ctx.Value(loggerKey{}).(*slog.Logger)
	return outlet{cmp.Or(logger, slog.Default()).Handler(), logctx.Always(ctx)}
}

// start sends "started", and returns ctx with the job's fields.
func (j *Job) start(ctx context.Context, args []any) context.Context {
	j.send(j.began, slog.LevelInfo, string(Started), args)
	return logctx.With(ctx, func(v *logctx.Values) {
		v.Attrs = append(slices.Clip(v.Attrs), slog.String(keyName, j.name), slog.String(keyID, j.id))
	})
}

// ID returns the job's id, which is the same in every attempt.
func (j *Job) ID() string { return j.id }

// Attempt returns 1 plus the times that the job has failed.
func (j *Job) Attempt() int { return j.attempt }

// Progress reports that done of total units are complete; total is 0 if it is
// unknown. It is cheap enough for an inner loop: at most four events a second
// are sent, and the latest report is always among them.
func (j *Job) Progress(done, total int64, note string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.done, j.total, j.note, j.unsent = done, total, note, !j.ended
	if j.pause == nil {
		j.paceLocked()
	}
}

// paceLocked sends any unsent progress, and then holds further reports back.
func (j *Job) paceLocked() {
	j.pause = nil
	if !j.unsent {
		return
	}
	j.sendProgressLocked()
	j.pause = time.AfterFunc(progressInterval, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.paceLocked()
	})
}

func (j *Job) sendProgressLocked() {
	attrs := []slog.Attr{slog.Int64(keyDone, j.done), slog.Int64(keyTotal, j.total), slog.String(keyNote, j.note)}
	if j.note == "" {
		attrs = attrs[:2]
	}
	j.unsent = false
	j.send(time.Now(), slog.LevelInfo, string(Progress), nil, attrs...)
}

// Event sends an event whose message is name, with args as in [slog.Info].
// A name that this package uses, such as "finished", gets "event " before it.
func (j *Job) Event(name string, args ...any) {
	if kindOf(name) != Named {
		name = "event " + name
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.ended {
		j.send(time.Now(), slog.LevelInfo, name, args)
	}
}

// Finish ends the job, and sends "finished" with the result, which may be nil,
// and the running time. It does nothing to a queued job, which ends with what
// its worker returns.
func (j *Job) Finish(result any) {
	if !j.queued {
		j.finish(result)
	}
}

// Fail ends the job, and sends "failed" with the error and the caller's stack.
// Like [Job.Finish], it does nothing to a queued job.
func (j *Job) Fail(err error) {
	if !j.queued {
		j.fail(slog.LevelError, failure{fmt.Sprint(err), string(debug.Stack())})
	}
}

func (j *Job) finish(result any) time.Duration {
	if result == nil || result == (struct{}{}) {
		return j.end(slog.LevelInfo, Finished)
	}
	return j.end(slog.LevelInfo, Finished, slog.Any(keyResult, result))
}

func (j *Job) fail(level slog.Level, f failure, attrs ...slog.Attr) time.Duration {
	return j.end(level, Failed, append(attrs, slog.String(keyError, f.message), slog.String(keyStack, f.stack))...)
}

// end sends the job's last event, and returns its running time.
func (j *Job) end(level slog.Level, kind Kind, attrs ...slog.Attr) time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.ended {
		return 0
	}
	j.ended = true
	if j.pause != nil {
		j.pause.Stop()
	}
	if j.unsent {
		j.sendProgressLocked()
	}
	now := time.Now()
	took := now.Sub(j.began)
	all := append(make([]slog.Attr, 0, 4), slog.Duration(keyTook, took))
	j.send(now, level, string(kind), nil, append(all, attrs...)...)
	return took
}

// sendPC is the call site of every event. A record with none would be taken
// for one from package log.
var sendPC = reflect.ValueOf(UpdateOf).Pointer() + 1

// send passes an event to the handler without asking whether its level is
// enabled. The user's args come first, so that they replace no field of ours.
func (j *Job) send(now time.Time, level slog.Level, message string, args []any, attrs ...slog.Attr) {
	r := slog.NewRecord(now, level, message, sendPC)
	r.Add(args...)
	r.AddAttrs(slog.String(encode.ComponentKey, Component), slog.String(keyName, j.name), slog.String(keyID, j.id))
	// The first attempt goes without saying.
	if j.attempt > 1 {
		r.AddAttrs(slog.Int(keyAttempt, j.attempt))
	}
	r.AddAttrs(attrs...)
	_ = j.handler.Handle(j.ctx, r) // as slog.Logger does
}

// A failure is why an attempt failed, and where.
type failure struct{ message, stack string }

// failureOf describes an error that the function f returned. Its stack is the
// error's own if it prints one, and otherwise f: the frames are gone.
func failureOf(err error, f any) failure {
	// Sprint survives an Error method that panics.
	message := fmt.Sprint(err)
	var detailed fmt.Formatter
	if errors.As(err, &detailed) {
		return failure{message, fmt.Sprintf("%+v", detailed)}
	}
	fn := runtime.FuncForPC(reflect.ValueOf(f).Pointer())
	file, line := fn.FileLine(fn.Entry())
	return failure{message, fmt.Sprintf("%s(...)\n\t%s:%d", fn.Name(), file, line)}
}

// interrupted describes a function that did not return. Call it from a
// deferred function, with what recover gave.
func interrupted(recovered any) failure {
	if recovered == nil {
		return failure{"the job's goroutine exited", string(debug.Stack())}
	}
	return failure{fmt.Sprint("panic: ", recovered), string(debug.Stack())}
}
