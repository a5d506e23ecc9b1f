package text

import (
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/lmittmann/tint"

	"github.com/shout/shout/event"
)

// A Color says when to use colour. It works with [flag.TextVar].
type Color uint8

// The choices.
const (
	ColorAuto Color = iota // on a terminal, unless NO_COLOR is set or TERM is "dumb"
	ColorAlways
	ColorNever
)

var colorNames = []string{"auto", "always", "never"}

// MarshalText implements [encoding.TextMarshaler].
func (c Color) MarshalText() ([]byte, error) {
	if int(c) >= len(colorNames) {
		return nil, fmt.Errorf("unknown color setting %d", c)
	}
	return []byte(colorNames[c]), nil
}

// UnmarshalText reads "auto", "always" or "never", in any letter case.
func (c *Color) UnmarshalText(name []byte) error {
	i := slices.Index(colorNames, strings.ToLower(string(name)))
	if i < 0 {
		return fmt.Errorf("unknown color setting %q: use one of %s", name, strings.Join(colorNames, ", "))
	}
	*c = Color(i)
	return nil
}

// Enabled reports whether output to w gets colour.
func (c Color) Enabled(w io.Writer) bool {
	if c != ColorAuto {
		return c == ColorAlways
	}
	file, ok := w.(syscall.Conn)
	if !ok || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return false
	}
	raw, err := file.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) { ok = showsColor(fd) }) == nil && ok
}

// A style is the escape sequence that starts a colour, or blank for none.
type style string

func (s style) start(b []byte) []byte {
	if s == "" {
		return b
	}
	return append(b, s...)
}

func (s style) end(b []byte) []byte {
	if s == "" {
		return b
	}
	return append(b, "\x1b[0m"...)
}

// A palette has a style for each part of a line. The zero value is plain.
type palette struct {
	faint, failure, match style
	types                 map[event.Type]style
	services              []style
}

func (p *palette) service(name string) style {
	if len(p.services) == 0 {
		return ""
	}
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return p.services[hash.Sum32()%uint32(len(p.services))]
}

// tintPalette takes its styles from tint. The text of events never goes
// through tint, which passes on the escape sequences in it.
var tintPalette = sync.OnceValue(func() palette {
	p := palette{
		faint:   tintStyle(slog.Record{Time: time.Unix(0, 0)}, nil),
		failure: tintStyle(slog.Record{Level: slog.LevelError}, nil),
		match:   "\x1b[7m", // reverse video, which shows on any background
		types:   map[event.Type]style{event.Fatal: tintColor(13), event.Meta: tintColor(6)},
	}
	for t := event.Debug; t <= event.Error; t++ {
		p.types[t] = tintStyle(slog.Record{Level: t.Level()}, nil)
	}
	// Middle tones that read on dark and light, and none of them red.
	for _, color := range []uint8{32, 35, 37, 64, 69, 73, 99, 107, 133, 136, 141, 169, 172, 175} {
		p.services = append(p.services, tintColor(color))
	}
	return p
})

// tintColor returns tint's style for one of the 256 terminal colours.
func tintColor(color uint8) style {
	return tintStyle(slog.Record{}, func(_ []string, a slog.Attr) slog.Attr { return tint.Attr(color, a) })
}

// tintStyle returns the style in which tint starts the line for r.
func tintStyle(r slog.Record, replace func([]string, slog.Attr) slog.Attr) style {
	var out strings.Builder
	_ = tint.NewTextHandler(&out, &tint.Options{ReplaceAttr: replace}).Handle(context.Background(), r)
	line := out.String()
	return style(line[:strings.IndexByte(line, 'm')+1])
}
