package route

import "runtime"

// A record of package log does not say who called that package, nor whether the
// program is about to end. Only the stack does.

// The values of Site.exit.
const (
	exitUnknown = iota
	exitNo
	exitYes
)

// Exits reports whether the site calls log.Fatal or log.Panic, if that is known.
func (s *Site) Exits() (exits, known bool) {
	exit := s.exit.Load()
	return exit == exitYes, exit != exitUnknown
}

// LogFrames are what [runtime.Callers] gives a Handle method at LogDepth: for a
// record straight from package log, the function there that was called, and its
// caller. Handle itself must ask, since each further frame adds much to the cost.
type LogFrames [2]uintptr

// LogDepth skips Callers, Handle, slog's writer and log's output.
const LogDepth = 4

// LogCaller is for a record that may have come from package log. It returns
// the site that called that package, and whether the function that it called
// ends the program. If none did, it returns s.
func (t *Table) LogCaller(s *Site, frames LogFrames) (caller *Site, exits bool) {
	if caller, exits = t.firstBeyondLog(frames[:]); caller == nil {
		var pcs [32]uintptr // other handlers may be in between
		caller, exits = t.firstBeyondLog(pcs[:runtime.Callers(LogDepth, pcs[:])])
	}
	switch {
	case s.PC == 0 && caller != nil:
		return caller, exits
	case s.PC == 0:
		return s, false
	case exits && caller == s: // a site with a PC always calls the same function
		s.exit.Store(exitYes)
		return s, true
	}
	s.exit.Store(exitNo)
	return s, false
}

func (t *Table) firstBeyondLog(pcs []uintptr) (caller *Site, exits bool) {
	inLog := false
	for _, pc := range pcs {
		if frame := t.Site(pc); frame.InLog {
			inLog, exits = true, exits || frame.EndsProgram
		} else if inLog && pc != 0 {
			return frame, exits
		}
	}
	return nil, false
}
