package logline

import (
	"log/slog"
	"strings"

	"github.com/shout/shout/event"
)

const (
	levelTrace  = slog.LevelDebug - 4
	levelNotice = slog.LevelInfo + 2
)

// namedLevel reads the name of a level in any letter case.
func namedLevel(name string) (slog.Level, bool) {
	var lower [len("informational")]byte
	if name != "" && (name[0] < 'A' || name[0] == '[' || name[len(name)-1] < 'A') {
		name = strings.Trim(name, " .:[]")
	}
	if name == "" || len(name) > len(lower) {
		return 0, false
	}
	for i := range len(name) {
		lower[i] = name[i] | 0x20
	}
	switch string(lower[:len(name)]) {
	case "trace", "trc", "verbose", "vrb", "silly", "finer", "finest":
		return levelTrace, true
	case "debug", "dbg", "dbug", "fine":
		return slog.LevelDebug, true
	case "info", "inf", "information", "informational":
		return slog.LevelInfo, true
	case "notice":
		return levelNotice, true
	case "warn", "warning", "wrn":
		return slog.LevelWarn, true
	case "error", "err", "eror", "severe":
		return slog.LevelError, true
	case "dpanic": // in production, zap goes on after it
		return slog.LevelError + 2, true
	case "fatal", "ftl", "panic", "critical", "crit", "alert", "emerg", "emergency":
		return event.LevelFatal, true
	}
	var level slog.Level
	ok := strings.ContainsAny(name, "+-") && level.UnmarshalText([]byte(name)) == nil
	return level, ok
}

// pinoLevel reads the scale of pino and bunyan: 10 is trace, 30 info, 60 fatal.
// Smaller numbers are not guessed at, since loggers disagree on them.
func pinoLevel(n int) (slog.Level, bool) {
	return levelTrace + slog.Level((n-10)*4/10), 10 <= n && n < 100
}

// pythonLevel reads the same scale ten lower: 20 is info.
func pythonLevel(n int) (slog.Level, bool) { return pinoLevel(n + 10) }

// otelLevel reads OpenTelemetry's scale, which is slog's nine higher.
func otelLevel(n int) (slog.Level, bool) { return slog.Level(n - 9), 1 <= n && n <= 24 }

// syslogLevel reads a severity of syslog and journald, where 0 is the worst.
func syslogLevel(n int) (slog.Level, bool) {
	levels := [...]slog.Level{
		event.LevelFatal, event.LevelFatal, event.LevelFatal, slog.LevelError,
		slog.LevelWarn, levelNotice, slog.LevelInfo, slog.LevelDebug,
	}
	if n < 0 || n >= len(levels) {
		return 0, false
	}
	return levels[n], true
}

func mongoLevel(severity string) (slog.Level, bool) {
	switch severity {
	case "F":
		return event.LevelFatal, true
	case "E":
		return slog.LevelError, true
	case "W":
		return slog.LevelWarn, true
	case "I":
		return slog.LevelInfo, true
	case "D", "D1":
		return slog.LevelDebug, true
	case "D2", "D3", "D4", "D5":
		return slog.LevelDebug - slog.Level(severity[1]-'1'), true
	}
	return 0, false
}
