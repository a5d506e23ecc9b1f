package shout

import (
	"fmt"
	"log"
	"log/slog"

	"github.com/shout/shout/internal/crash"
)

// Install makes a new Handler the default of packages slog and log, and
// returns it.
//
// Beyond slog.SetDefault, it turns log.Fatal and log.Panic into fatal events,
// whatever the level. It also takes the process's one slot for
// [runtime/debug.SetCrashOutput]: an unrecovered panic or a runtime fault
// becomes a fatal event, which the service's next start sends. That stays in
// force after Close, since a deferred Close runs before a panic is printed.
func Install(options ...Option) *Handler {
	h := NewHandler(options...)
	// slog has no other way to get a writer that follows SetLogLoggerLevel.
	slog.SetDefault(slog.New(&Handler{core: h.core, bridge: true}))
	writer := log.Writer()
	slog.SetDefault(slog.New(h))
	log.SetOutput(writer)
	fallback.Store(h)

	if dir := h.bus.crashes; dir != "" {
		if err := crash.Arm(dir, h.bus.origin); err != nil {
			h.trouble.Tell(fmt.Errorf("crashes will not be reported: %w", err))
		}
	}
	return h
}

// reportCrashes sends the crash reports of this service's dead processes.
func (c *core) reportCrashes() {
	if c.bus.crashes == "" {
		return
	}
	for _, report := range crash.Collect(c.bus.crashes) {
		seq := c.emitEvent(report.Event, true)
		if report.Done(seq != 0); c.bus.server != nil { // no spool on disk has it
			c.bus.shipper.AwaitLeft(report.Event.Type, seq)
		}
	}
}
