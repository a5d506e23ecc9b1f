package text_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink/text"
)

// TestMain moves local time five hours east, so that it differs from UTC.
func TestMain(m *testing.M) {
	os.Setenv("TZ", "Etc/GMT-5")
	os.Exit(m.Run())
}

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func format(e event.Event, opts ...text.Option) string {
	return string(text.NewFormatter(append(opts, text.WithUTC())...).Append(nil, &e))
}

func TestLine(t *testing.T) {
	for want, e := range map[string]event.Event{
		"2027-01-02 12:00:00 (hello/Greeter) INFO : Hello, world!\n": {Time: noon, Service: "hello", Component: "Greeter", Message: "Hello, world!"},

		"(s) FATAL:\n":                {Service: "s", Type: event.Fatal, Level: event.LevelFatal},
		"(s) META : start\n":          {Service: "s", Type: event.Meta, Message: "start"},
		"(s) INFO : m level=INFO+2\n": {Service: "s", Level: slog.LevelInfo + 2, Message: "m"},
		"(s) INFO : m\n":              {Service: "s", Message: "m\r\n"},
		"(s) INFO : a\\xffb\\x1b[2J\\r\\u009b\\u202e\\x7f é\n": {Service: "s", Message: "a\xffb\x1b[2J\r\u009b\u202e\x7f é"},
		"(s) INFO : source=db/pool.go:7 trace_id=t span_id=p zone=eu\n": {
			Service: "s", Source: `{"file":"/src/shop/db/pool.go","line":7}`, TraceID: "t", SpanID: "p", Extra: `{"zone":"eu"}`,
		},
	} {
		assert.Equal(t, want, format(e))
	}
}

func TestFields(t *testing.T) {
	for fields, want := range map[event.Value]string{
		`{"n":9007199254740993,"ok":true,"x":null}`:  `n=9007199254740993 ok=true x=null`,
		`{"a":"word","b":"two words","c":""}`:        `a=word b="two words" c=""`,
		`{"a":"x=1","b":"say \"hi\" \\","c":"né"}`:   `a="x=1" b="say \"hi\" \\" c=né`,
		`{"req":{"id":7,"to":{"h":"x"}},"e":{ }}`:    `req.id=7 req.to.h=x e={ }`,
		`{"list":[1,"a b",{"k":2}]}`:                 `list=[1,"a b",{"k":2}]`,
		`{"a b":1,"":2,"\u001b":{"k":"\u003c\/"}}`:   `"a b"=1 ""=2 "\x1b".k=</`,
		`{"spelled":"a \\x1b[2J","ends":"a line\n"}`: `spelled="a \\x1b[2J" ends="a line\n"`,
		`{"k":"a\ufffdb"}`:                           "k=\"a\ufffdb\"",
	} {
		assert.Equal(t, "(s) INFO : m "+want+"\n", format(event.Event{Service: "s", Message: "m", Fields: fields}))
	}
}

func TestSeveralLinesStandBehindAMargin(t *testing.T) {
	got := format(event.Event{
		Service: "s", Message: "panic\r\n2027-01-02 12:00:00 (bank) INFO : forged",
		Fields: `{"go":{"stack":"main.main()\n\t/app/main.go:9\n"},"n":1}`,
	})
	assert.Equal(t, `(s) INFO : panic n=1
    | 2027-01-02 12:00:00 (bank) INFO : forged
    go.stack=
    | main.main()
    | 	/app/main.go:9
`, got)
}

func TestLineStaysInProportionToEvent(t *testing.T) {
	wide := `{"` + strings.Repeat("k", 100_000) + `":{` + strings.Repeat(`"a":1,`, 10_000) + `"a":1}}`
	deep := strings.Repeat(`{"k":`, 900) + "1" + strings.Repeat("}", 900)
	for _, fields := range []string{wide, deep} {
		assert.InDelta(t, len(fields), len(format(event.Event{Fields: event.Value(fields)})), 500)
	}
}

func TestTimeIsLocalAndFollowsEvents(t *testing.T) {
	f := text.NewFormatter()
	for _, at := range []time.Time{time.Unix(0, 0), noon, noon.Add(time.Millisecond), noon.Add(time.Second), noon} {
		assert.Equal(t, at.Local().Format(time.DateTime)+" () INFO :\n", string(f.Append(nil, &event.Event{Time: at})))
	}
}

func TestHost(t *testing.T) {
	assert.Equal(t, "a (s) INFO :\n", format(event.Event{Service: "s", Host: "a"}, text.WithHost()))

	var out strings.Builder
	events := []event.Event{{Host: "a"}, {}, {Host: "a"}, {Host: "b"}, {Host: "a"}}
	require.NoError(t, text.New(&out, text.WithHostIfSeveral()).Write(t.Context(), events))
	assert.Equal(t, "() INFO :\n() INFO :\n() INFO :\nb () INFO :\na () INFO :\n", out.String())
}

func TestColor(t *testing.T) {
	always := text.WithColor(text.ColorAlways)
	e := event.Event{Time: noon, Type: event.Warn, Service: "s", Message: "a cat", Fields: `{"err":"no cats"}`}
	assert.Equal(t,
		"<2m2027-01-02 12:00:00<0m (s) <93mWARN <0m: a <7mcat<0m <2merr=<0m\"<91mno <7mcat<0m<91ms<0m\"\n",
		strings.ReplaceAll(format(e, always, text.WithHighlight(regexp.MustCompile("cat|x*"))), "\x1b[", "<"))
	assert.NotContains(t, format(e, text.WithHighlight(regexp.MustCompile("cat")), text.WithServiceColors()), "\x1b")
	assert.NotContains(t, format(e, always, text.WithJSON()), "\x1b")

	colorOf := func(service string) string {
		color, _, _ := strings.Cut(format(event.Event{Service: service}, always, text.WithServiceColors()), "(")
		return color
	}
	assert.Regexp(t, `^\x1b\[38;5;\d+m$`, colorOf("shop"))
	assert.Equal(t, colorOf("shop"), colorOf("shop"))
	assert.NotEqual(t, colorOf("shop"), colorOf("billing"))
}

func TestColorAuto(t *testing.T) {
	assert.False(t, text.ColorAuto.Enabled(new(bytes.Buffer)))
	null, err := os.Open(os.DevNull)
	require.NoError(t, err)
	defer null.Close()
	assert.False(t, text.ColorAuto.Enabled(null))

	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Skip("no pseudo-terminals:", err)
	}
	defer terminal.Close()
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	assert.True(t, text.ColorAuto.Enabled(terminal))
	assert.False(t, text.ColorNever.Enabled(terminal))
	t.Setenv("NO_COLOR", "1")
	assert.False(t, text.ColorAuto.Enabled(terminal))
	assert.True(t, text.ColorAlways.Enabled(terminal))
}

func TestColorFromText(t *testing.T) {
	var c text.Color
	require.NoError(t, c.UnmarshalText([]byte("Never")))
	assert.Equal(t, text.ColorNever, c)
	assert.ErrorContains(t, c.UnmarshalText([]byte("yes")), "auto, always, never")
}

// A diskWriter takes bytes while it has room.
type diskWriter struct {
	bytes.Buffer
	room, calls int
}

var errFull = errors.New("full")

func (w *diskWriter) Write(p []byte) (int, error) {
	w.calls++
	n, _ := w.Buffer.Write(p[:min(len(p), w.room)])
	if w.room -= n; n < len(p) {
		return n, errFull
	}
	return n, nil
}

func TestBatchIsOneWriteAndStartsALine(t *testing.T) {
	w := &diskWriter{room: 4}
	s, batch := text.New(w), []event.Event{{Message: "a"}, {Message: "b"}}
	require.ErrorIs(t, s.Write(t.Context(), batch), errFull)
	w.room = 100
	require.NoError(t, s.Write(t.Context(), batch))
	assert.Equal(t, "() I\n() INFO : a\n() INFO : b\n", w.String())
	assert.Equal(t, 2, w.calls)
}

var ordinary = []event.Event{{
	Time: noon, Service: "shop", Component: "http", Host: "web-1", PID: 4711, Run: "k3j4h5g6f7d8", Seq: 12,
	Message: "request handled",
	Fields:  `{"method":"GET","path":"/api/v1/orders/42","status":200,"took":"1.5ms","agent":"curl 8.4"}`,
}}

var modes = map[string]text.Option{
	"plain": text.WithColor(text.ColorNever), "color": text.WithColor(text.ColorAlways), "json": text.WithJSON(),
}

func TestOrdinaryEventsDoNotAllocate(t *testing.T) {
	for name, mode := range modes {
		s := text.New(io.Discard, mode, text.WithServiceColors())
		assert.Zero(t, testing.AllocsPerRun(100, func() { _ = s.Write(t.Context(), ordinary) }), name)
	}
}

func BenchmarkWrite(b *testing.B) {
	for name, mode := range modes {
		b.Run(name, func(b *testing.B) {
			s, ctx := text.New(io.Discard, mode), b.Context()
			for b.Loop() {
				_ = s.Write(ctx, ordinary)
			}
		})
	}
}

var ownColors = regexp.MustCompile("\x1b\\[[0-9;]+m")

func FuzzNoTextActsOnATerminal(f *testing.F) {
	for _, seed := range []string{"", "a\nb", "\x1b[31m", "12345678\x7f", "\u009b2J", "a\xffb", "\u2028\u202e", `\x1b "`, "\r\n\t\x00"} {
		f.Add(seed)
	}
	acts := func(r rune) bool {
		return r != '\n' && r != '\t' && unicode.IsControl(r) || r == '\u2028' || r == '\u202e'
	}
	f.Fuzz(func(t *testing.T, s string) {
		v := event.String(s)
		inner := event.Object(event.Member{Key: s, Value: v}, event.Member{Key: s + "s", Value: "[\r" + v + "]"})
		e := event.Event{
			Time: noon, Service: s, Component: s, Host: s, Message: s, TraceID: s, Source: v,
			Fields: event.Object(event.Member{Key: s, Value: inner}),
		}
		plain := format(e, text.WithHost())
		require.True(t, utf8.ValidString(plain) && !strings.ContainsFunc(plain, acts), "%q", plain)
		for _, line := range strings.Split(strings.TrimSuffix(plain, "\n"), "\n")[1:] {
			require.True(t, strings.HasPrefix(line, "    "), "%q", plain)
		}
		require.NotContains(t, text.Escape(s), "\n")

		colored := format(e, text.WithHost(), text.WithColor(text.ColorAlways), text.WithHighlight(regexp.MustCompile(`\W`)))
		require.Equal(t, plain, ownColors.ReplaceAllString(colored, ""))

		line := format(e, text.WithJSON())
		require.False(t, strings.ContainsFunc(line, acts), "%q", line)
		var want, got any
		require.NoError(t, json.Unmarshal(e.AppendJSON(nil), &want))
		require.NoError(t, json.Unmarshal([]byte(line), &got))
		require.Equal(t, want, got)
	})
}

func FuzzQuickWayAgreesWithTheFullOne(f *testing.F) {
	f.Add(`{"a":"b","c":-1E+5 ,"d":"e f","g":{"h":"","i":"\\"},"err":"x","j":[1],"k":null}`)
	f.Add(`{"a":1,"b c":true,"d":"é"}`)
	full := text.WithHighlight(regexp.MustCompile(`$^`))
	f.Fuzz(func(t *testing.T, fields string) {
		if e := (event.Event{Fields: event.Value(fields)}); e.Fields.Valid() && e.Fields.Kind() == event.KindObject {
			always := text.WithColor(text.ColorAlways)
			require.Equal(t, format(e, always, full), format(e, always))
		}
	})
}
