package event_test

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
)

// version1 is a stored line, which must stay readable.
const version1 = `{"time":"2027-01-02T13:16:23.315208Z","type":"warn","level":"WARN","service":"shop","component":"db","host":"web-1","pid":4711,"version":1,"run":"k3j4h5g6f7d8","message":"slow query","fields":{"took":"1.5s","rows":12,"user":{"id":81234,"name":"Ada Lovelace"},"cached":false},"seq":12}`

var slowQuery = event.Event{
	Time: time.Date(2027, 1, 2, 13, 16, 23, 315208000, time.UTC), Type: event.Warn, Level: slog.LevelWarn,
	Service: "shop", Component: "db", Host: "web-1", PID: 4711, Version: 1, Run: "k3j4h5g6f7d8", Seq: 12,
	Message: "slow query", Fields: `{"took":"1.5s","rows":12,"user":{"id":81234,"name":"Ada Lovelace"},"cached":false}`,
}

func TestVersion1(t *testing.T) {
	e, err := event.Decode(version1)
	require.NoError(t, err)
	assert.Equal(t, slowQuery, e)
	assert.Equal(t, version1, string(e.AppendJSON(nil)))
}

var foreignLines = map[string]event.Event{
	` { "message" : "m" } ` + "\r\n":                      {Message: "m"},
	`{"message":"","type":"ERROR"}`:                       {Type: event.Error, Level: slog.LevelError},
	`{"message":"","level":"warn+2"}`:                     {Type: event.Warn, Level: slog.LevelWarn + 2},
	`{"message":"","level":"fatal","host":null}`:          {Type: event.Fatal, Level: event.LevelFatal},
	`{"message":"\ud83d\ude00\/\n\u00e9"}`:                {Message: "😀/\né"},
	"{\"message\":\"a\xffb\"}":                            {Message: "a\ufffdb"},
	`{"mess\u0061ge":"first","message":"last"}`:           {Message: "last"},
	`{"new":[1, 2],"message":"","version":2}`:             {Version: 2, Extra: `{"new":[1, 2]}`},
	`{"time":"2027-01-02T14:00:00.5+01:00","message":""}`: {Time: time.Date(2027, 1, 2, 13, 0, 0, 5e8, time.UTC)},
}

func TestDecodeReadsForeignLines(t *testing.T) {
	for line, want := range foreignLines {
		got, err := event.Decode(line)
		require.NoError(t, err, line)
		assert.Equal(t, want, got, line)
	}
}

var badLines = map[string]string{
	"":                                  "not one JSON object",
	"plain text":                        "not one JSON object",
	`{"message":"m"} x`:                 "not one JSON object",
	`{"message":"m",}`:                  "not one JSON object",
	"{\"message\":\n\"m\"}":             "not one JSON object",
	`{"message":"m","fields":{"a":01}}`: "not one JSON object",
	`{"msg":"m"}`:                       `no "message"`,
	`{"message":3}`:                     `"message" cannot be 3`,
	`{"message":"","type":"loud"}`:      `"type" cannot be "loud"`,
	`{"message":"","seq":-1}`:           `"seq" cannot be -1`,
	`{"message":"","fields":[]}`:        `"fields" cannot be []`,
	strings.Replace(version1, "01-02T", "02-30T", 1):                                   `"time" cannot be`,
	`{"message":"","a":` + strings.Repeat("[", 2000) + strings.Repeat("]", 2000) + "}": "not one JSON object",
}

func TestDecodeSaysWhatIsWrong(t *testing.T) {
	for line, want := range badLines {
		_, err := event.Decode(line)
		assert.ErrorContains(t, err, want, "%.80s", line)
	}
}

func TestDecoderKeepsDefaultsAndDoesNotAllocate(t *testing.T) {
	var d event.Decoder
	e := event.Event{Type: event.Warn, Service: "default"}
	require.NoError(t, d.Decode(`{"message":"m"}`, &e))
	assert.Equal(t, event.Event{Type: event.Warn, Service: "default", Message: "m"}, e)
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = d.Decode(version1, &e) }))
	assert.Equal(t, slowQuery, e)
}

func TestEventThroughEncodingJSON(t *testing.T) {
	text, err := json.MarshalIndent(event.Event{Message: "<m>", Source: `{"file":"a.go","line":3}`}, "", "\t")
	require.NoError(t, err)
	var e event.Event
	require.NoError(t, json.Unmarshal(text, &e))
	assert.Equal(t, []string{"<m>", "a.go:3"}, []string{e.Message, e.Location()})
}

// FuzzDecode checks the decoder against encoding/json, with and without what it remembers.
func FuzzDecode(f *testing.F) {
	f.Add(version1)
	for line := range foreignLines {
		f.Add(line)
	}
	for line := range badLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		e, err := event.Decode(line)
		var d event.Decoder
		require.NoError(t, d.Decode(version1, new(event.Event)))
		for range 2 {
			var again event.Event
			require.Equal(t, err == nil, d.Decode(line, &again) == nil)
			if err == nil {
				require.Equal(t, e, again)
			}
		}
		if err != nil {
			return
		}
		var keys map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(strings.ToValidUTF8(line, "\ufffd")), &keys))
		for key, got := range map[string]string{"message": e.Message, "service": e.Service, "run": e.Run} {
			var want *string
			if json.Unmarshal(keys[key], &want) == nil && want != nil {
				require.Equal(t, *want, got)
			}
		}
		var when time.Time
		if json.Unmarshal(keys["time"], &when) == nil && !when.IsZero() {
			require.True(t, when.Equal(e.Time))
		}
		written := e.AppendJSON(nil)
		require.True(t, json.Valid(written) && utf8.Valid(written))
		back, err := event.Decode(string(written))
		require.NoError(t, err)
		require.Equal(t, string(written), string(back.AppendJSON(nil)))
	})
}

func FuzzAppendTime(f *testing.F) {
	for _, seconds := range []int64{0, -1, 951782400, 1798895783, 253402300799, -62167219199} {
		f.Add(seconds, uint32(seconds))
	}
	f.Fuzz(func(t *testing.T, seconds int64, nanos uint32) {
		want := time.Unix(seconds, int64(nanos%1e9)).UTC()
		var d event.Decoder
		var e event.Event
		text := event.AppendTime(nil, want)
		require.NoError(t, d.Decode(`{"time":`+string(text)+`,"message":""}`, &e))
		if -62167219200 <= seconds && seconds <= 253402300799 {
			require.Equal(t, want, e.Time)
		}
	})
}

func BenchmarkDecoder(b *testing.B) {
	var d event.Decoder
	var e event.Event
	for b.Loop() {
		_ = d.Decode(version1, &e)
	}
}

func BenchmarkAppendJSON(b *testing.B) {
	var line []byte
	for b.Loop() {
		line = slowQuery.AppendJSON(line[:0])
	}
}
