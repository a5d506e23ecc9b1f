package logline_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/logline"
)

var plusTwo = time.FixedZone("EET", 2*60*60)

func parse(line string) (e event.Event, format logline.Format) {
	p := logline.Parser{Location: plusTwo}
	format = p.Parse(line, &e)
	return e, format
}

func at(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t
}

var noon = at("2024-03-09T12:00:00Z")

var dialects = []struct {
	name, line string
	format     logline.Format // JSON unless set
	want       event.Event
}{
	{name: "slog",
		line: `{"time":"2024-03-09T13:00:00.123456789+01:00","level":"INFO+2","source":{"function":"main.main","file":"a.go","line":7},"msg":"paid","id":18446744073709551615,"fields":{"a":1.10}}`,
		want: event.Event{Time: noon.Add(123456789), Level: 2, Message: "paid", Source: `{"function":"main.main","file":"a.go","line":7}`, Fields: `{"id":18446744073709551615,"fields":{"a":1.10}}`}},
	{name: "slog with a user's level, time and message",
		line: `{"time":"2024-03-09T12:00:00Z","level":"WARN","msg":"low","level":3,"time":"soon","message":"m","k":1,"k":2}`,
		want: event.Event{Time: noon, Level: 4, Message: "low", Fields: `{"level":3,"time":"soon","message":"m","k":2}`}},
	{name: "zap",
		line: `{"level":"dpanic","ts":1709985600.1234567,"logger":"db","caller":"db/q.go:9","msg":"odd"}`,
		want: event.Event{Time: noon.Add(123456700), Level: 10, Component: "db", Message: "odd", Fields: `{"logger":"db","caller":"db/q.go:9"}`}},
	{name: "zerolog, which is not shout",
		line: `{"level":"trace","type":"info","version":2,"time":1709985600,"message":"hi"}`,
		want: event.Event{Time: noon, Level: -8, Message: "hi", Fields: `{"type":"info","version":2}`}},
	{name: "logrus",
		line: `{"component":"cart","level":"warning","msg":"empty","service":"shop","time":"2024-03-09T05:00:00-07:00","trace_id":"ab"}`,
		want: event.Event{Time: noon, Level: 4, Service: "shop", Component: "cart", Message: "empty", TraceID: "ab"}},
	{name: "pino",
		line: `{"level":50,"time":1709985600250,"pid":12,"hostname":"box","msg":"no"}`,
		want: event.Event{Time: noon.Add(250 * time.Millisecond), Level: 8, Host: "box", PID: 12, Message: "no", Fields: `{"pid":12,"hostname":"box"}`}},
	{name: "bunyan",
		line: `{"name":"api","hostname":"box","pid":3,"level":35,"msg":"","time":"2024-03-09T12:00:00.000Z","v":0}`,
		want: event.Event{Time: noon, Level: 2, Service: "api", Host: "box", PID: 3, Fields: `{"name":"api","hostname":"box","pid":3,"v":0}`}},
	{name: "Serilog compact",
		line: `{"@t":"2024-03-09T12:00:00.1234567Z","@mt":"{{x}} {User} got {N:x8} {@Cart} {Password} {Gone}","User":"u1","N":5,"Cart":{},"Password":"p","Message":"own"}`,
		want: event.Event{Time: noon.Add(123456700), Message: "{x} u1 got 5 {@Cart} {Password} {Gone}",
			Fields: `{"@mt":"{{x}} {User} got {N:x8} {@Cart} {Password} {Gone}","User":"u1","N":5,"Cart":{},"Password":"p","Message":"own"}`}},
	{name: "Serilog rendered",
		line: `{"@t":"2024-03-09T12:00:00Z","@m":"broke","@l":"Fatal","@x":"Boom\n at A"}`,
		want: event.Event{Time: noon, Level: 12, Message: "broke", Fields: `{"@x":"Boom\n at A"}`}},
	{name: "Serilog classic",
		line: `{"Timestamp":"2024-03-09T22:00:00.0000000+10:00","Level":"Verbose","MessageTemplate":"up","Properties":{"SourceContext":"App.Web","Level":1}}`,
		want: event.Event{Time: noon, Level: -8, Component: "App.Web", Message: "up", Fields: `{"SourceContext":"App.Web","Properties.Level":1}`}},
	{name: "Python",
		line: `{"asctime": "2024-03-09 14:00:00,678", "levelname": "CRITICAL", "levelno": 50, "name": "jobs", "message": "gone"}`,
		want: event.Event{Time: noon.Add(678 * time.Millisecond), Level: 12, Component: "jobs", Message: "gone", Fields: `{"levelno":50,"name":"jobs"}`}},
	{name: "Python's 30 is a warning", line: `{"levelno":30,"message":"m"}`, want: event.Event{Level: 4, Message: "m"}},
	{name: "OpenTelemetry's 17 is an error", line: `{"severity_number":17,"message":"m"}`, want: event.Event{Level: 8, Message: "m"}},
	{name: "ECS",
		line: `{"@timestamp":"2024-03-09T12:00:00.000Z","log.level":"error","message":"m","log":{"logger":"app"},"service":{"name":"pay"},"process":{"pid":8},"host":{"name":"h"}}`,
		want: event.Event{Time: noon, Level: 8, Service: "pay", Component: "app", Host: "h", PID: 8, Message: "m",
			Fields: `{"log":{"logger":"app"},"service":{"name":"pay"},"process":{"pid":8},"host":{"name":"h"}}`}},
	{name: "ECS, nested", line: `{"log":{"level":"warn"},"message":"m"}`, want: event.Event{Level: 4, Message: "m", Fields: `{"log":{"level":"warn"}}`}},
	{name: "tracing",
		line: `{"timestamp":"2024-03-09T12:00:00.000001Z","level":"DEBUG","fields":{"message":"tick","n":3,"target":9},"target":"clock::run"}`,
		want: event.Event{Time: noon.Add(time.Microsecond), Level: -4, Component: "clock::run", Message: "tick", Fields: `{"target":"clock::run","n":3,"fields.target":9}`}},
	{name: "journald",
		line: `{ "__REALTIME_TIMESTAMP" : "1709985600000007", "PRIORITY" : "3", "_HOSTNAME" : "h", "SYSLOG_IDENTIFIER" : "cron", "_PID" : "44", "MESSAGE" : [ 104, 105 ] }`,
		want: event.Event{Time: noon.Add(7 * time.Microsecond), Level: 8, Service: "cron", Host: "h", PID: 44, Message: "hi", Fields: `{"_HOSTNAME":"h","SYSLOG_IDENTIFIER":"cron","_PID":"44"}`}},
	{name: "MongoDB",
		line: `{"t":{"$date":"2024-03-09T12:00:00.000+00:00"},"s":"D2",  "c":"REPL", "msg":"vote","attr":{"term":4}}`,
		want: event.Event{Time: noon, Level: -5, Component: "REPL", Message: "vote", Fields: `{"c":"REPL","attr":{"term":4}}`}},
	{name: "GELF", line: `{"short_message":"m","level":4,"timestamp":1709985600}`, want: event.Event{Time: noon, Level: 4, Message: "m"}},
	{name: "Docker", line: `{"log":"out\n","stream":"stdout"}`, want: event.Event{Message: "out", Fields: `{"stream":"stdout"}`}},
	{name: "shout's keys, by hand",
		line: `{"type":"error","service":"cron","message":"m","fields":{"a":1}}`,
		want: event.Event{Level: 8, Service: "cron", Message: "m", Fields: `{"a":1}`}},
	{name: "what is not understood stays a field",
		line: `{"level":"loud","time":"01/02/2024 10:00:00","ts":12.5,"msg":{"a":1},"s":"E","priority":1,"type":"meta"}`,
		want: event.Event{Fields: `{"level":"loud","time":"01/02/2024 10:00:00","ts":12.5,"msg":{"a":1},"s":"E","priority":1,"type":"meta"}`}},
	{name: "nearly JSON",
		line: "{\"level\": \"[Warn]\", \"msg\": \"a\tNaN,}\", \"x\": [NaN, -Infinity,],},",
		want: event.Event{Level: 4, Message: "a\tNaN,}", Fields: `{"x":["NaN", "-Infinity"]}`}},
	{name: "bad bytes", line: "\ufeff {\"LEVEL\":\"Error\",\"Msg\":\"a\xffb\"}\r\n", want: event.Event{Level: 8, Message: "a\ufffdb"}},

	{name: "shout", format: logline.Shout,
		line: `{"time":"2024-03-09T12:00:00.000000Z","type":"warn","level":"WARN","service":"s","component":"c","host":"h","pid":1,"version":1,"run":"r","message":"m","fields":{"a":1},"new":true,"seq":3}`,
		want: event.Event{Time: noon, Level: 4, Service: "s", Component: "c", Host: "h", PID: 1, Version: 1, Run: "r", Seq: 3, Message: "m", Fields: `{"a":1}`, Extra: `{"new":true}`}},
	{name: "shout, with sorted keys", format: logline.Shout,
		line: `{"message": "m", "run": "r", "seq": 3, "service": "s", "type": "warn", "version": 1}`,
		want: event.Event{Level: 4, Service: "s", Version: 1, Run: "r", Seq: 3, Message: "m"}},

	{name: "shout's console", format: logline.Text,
		line: `2024-03-09 14:00:00 (shop/db) WARN : slow: query took=2s`,
		want: event.Event{Time: noon, Level: 4, Service: "shop", Component: "db", Message: "slow: query took=2s"}},

	{name: "logfmt", format: logline.Logfmt,
		line: `time="2024-03-09T12:00:00Z" level=warning msg="say \"hi\"\n" empty= n=9007199254740993 zip=007 id=12e45 f=1e+06 ok=true q="5" url=/a?b=c dir="C:\dir" bare`,
		want: event.Event{Time: noon, Level: 4, Message: "say \"hi\"\n",
			Fields: `{"empty":"","n":9007199254740993,"zip":"007","id":"12e45","f":1e+06,"ok":true,"q":"5","url":"/a?b=c","dir":"C:\\dir","bare":true}`}},
	{name: "logfmt in colour, with quotes missing", format: logline.Logfmt,
		line: "\x1b[31mlevel\x1b[0m=error msg=disk is  full n=1", want: event.Event{Level: 8, Message: "disk is  full", Fields: `{"n":1}`}},
	{name: "logfmt with no message", format: logline.Logfmt, line: `at=info status=200`, want: event.Event{Fields: `{"at":"info","status":200}`}},

	{name: "RFC 5424", format: logline.Syslog,
		line: `<163>1 2024-03-09T12:00:00Z box app 77 ID4 [a@1 k="x\]\"" ip="1" ip="2"][b] ` + "\ufeffit broke",
		want: event.Event{Time: noon, Level: 8, Service: "app", Host: "box", PID: 77, Message: "it broke",
			Fields: `{"facility":"local4","msgid":"ID4","a@1":{"k":"x]\"","ip":["1","2"]},"b":{}}`}},
	{name: "RFC 5424 with nothing", format: logline.Syslog, line: `<15>1 - - - - - - [x] y`, want: event.Event{Level: -4, Message: "[x] y", Fields: `{"facility":"user"}`}},
	{name: "rsyslog's file", format: logline.Syslog,
		line: `2024-03-09T13:00:00.000000+01:00 box sudo: u : TTY=pts/1`,
		want: event.Event{Time: noon, Service: "sudo", Host: "box", Message: "u : TTY=pts/1"}},
	{name: "JSON in syslog", format: logline.Syslog,
		line: `<14>2024-03-09T12:00:00Z box app[5]: @cee: {"level":"error","msg":"m","a":1}`,
		want: event.Event{Time: noon, Level: 8, Service: "app", Host: "box", PID: 5, Message: "m", Fields: `{"a":1,"facility":"user"}`}},
	{name: "syslog copied from a page", format: logline.Syslog,
		line: "2024-03-09T12:00:00Z\u00a0box\u00a0app[5]:\u00a0up", want: event.Event{Time: noon, Service: "app", Host: "box", PID: 5, Message: "up"}},
	{name: "systemd's prefix", format: logline.Syslog, line: `<4>disk is filling`, want: event.Event{Level: 4, Message: "disk is filling"}},
}

func TestDialects(t *testing.T) {
	for _, c := range dialects {
		t.Run(c.name, func(t *testing.T) {
			got, format := parse(c.line)
			c.want.Type = event.TypeOf(c.want.Level)
			assert.Equal(t, c.want, got)
			assert.Equal(t, cmp.Or(c.format, logline.JSON), format)
		})
	}
}

var plainLines = []string{
	"hello", "\x1b[1mbold\u00a0text", "\tat Main.run(Main.java:3)", "PATH=/bin", "x=1 is wrong", "set a=1 b=2", `a="open b=2`, "==== a=1",
	`{"msg":"cut off`, `{"a":1} and more`, "[1,2]", "42", "<html>", "<999>x", "[INFO] up",
	"2024-03-09T12:00:00Z INFO server: up", "2024-03-09T12:00:00Z starting server: up", "Mar  9 12:00:00 it is noon",
	`{"` + strings.Repeat(`\" NaN `, 20_000) + "}",
	strings.Repeat(`{"a":`, 2000) + "1" + strings.Repeat("}", 2000),
}

func TestOtherLinesArePlain(t *testing.T) {
	for _, line := range plainLines {
		got, format := parse(line)
		assert.Equal(t, event.Event{Message: line}, got)
		assert.Equal(t, logline.Plain, format, line)
	}
}

func TestTimes(t *testing.T) {
	for _, value := range []string{
		`1709985600`, `1709985600000`, `1709985600000000`, `1709985600000000000`, `"1709985600"`, `1.7099856e9`, `1709985600000.0`,
		`"2024-03-09T05:00:00.000-0700"`, `"2024-03-09t12:00:00z"`, `"2024-03-09 12:00:00Z"`, `"2024-03-09T14:00:00"`, `"2024/03/09 14:00:00"`,
		`"2024-03-09 13:00:00 +0100 CET m=+0.01"`, `"2024-03-09 12:00:00 UTC"`, `"2024-03-09 14:00:00 EET"`, `"2024-03-09 13:00:00+01"`,
		`"09/Mar/2024:13:00:00 +0100"`, `"Sat, 09 Mar 2024 12:00:00 GMT"`, `"20240309T120000Z"`,
	} {
		got, _ := parse(`{"time":` + value + `}`)
		assert.Equal(t, event.Event{Time: noon}, got, value)
	}
	for _, value := range []string{`0`, `-1709985600`, `20240309120000`, `"2024-03-09 12:00:00 PST"`, `"2024-13-09T12:00:00Z"`, `1e400`, `null`} {
		got, _ := parse(`{"time":` + value + `}`)
		assert.Equal(t, event.Event{Fields: event.Value(`{"time":` + value + `}`)}, got)
	}
}

func TestSyslogTimeIsTheLatestThatHasPassed(t *testing.T) {
	for _, daysAgo := range []int{0, 1, 200, 360} {
		when := time.Now().AddDate(0, 0, -daysAgo).Truncate(time.Second).In(plusTwo)
		got, format := parse(when.Format(time.Stamp) + " box cron[9]: ran: ok")
		assert.Equal(t, logline.Syslog, format)
		assert.Equal(t, event.Event{Time: when.UTC(), Service: "cron", Host: "box", PID: 9, Message: "ran: ok"}, got)
	}
	got, _ := parse("<13>Feb 29 12:00:00 cron: leap")
	assert.Equal(t, "02-29 cron leap", got.Time.Format("01-02 ")+got.Service+" "+got.Message)
}

func TestDefaults(t *testing.T) {
	p := logline.Parser{Defaults: event.Event{Service: "given", Host: "here", Type: event.Warn, Level: slog.LevelWarn}}
	describe := func(line string) string {
		var e event.Event
		p.Parse(line, &e)
		return fmt.Sprintf("%s %s %s %s", e.Service, e.Host, e.Type, e.Fields)
	}
	assert.Equal(t, "given here warn ", describe("text"))
	assert.Equal(t, "own here info ", describe(`{"service":"own","level":"info"}`))
	p.FixedService = true
	assert.Equal(t, `given here warn {"service":"own"}`, describe(`{"service":"own"}`))
	assert.Equal(t, `given box warn {"program":"cron"}`, describe("Mar  9 12:00:00 box cron: ran"))
	assert.Equal(t, "own  info ", describe(`{"type":"info","service":"own","version":1,"message":""}`))
}

// requireSound checks that e can be written as a line that reads back the same.
func requireSound(t *testing.T, e event.Event) {
	line := e.AppendJSON(nil)
	require.True(t, json.Valid(line), "%s", line)
	again, err := event.Decode(string(line))
	require.NoError(t, err, "%s", line)
	require.Equal(t, string(line), string(again.AppendJSON(nil)))
}

func FuzzParse(f *testing.F) {
	for _, c := range dialects {
		f.Add(c.line)
	}
	for _, line := range plainLines[:len(plainLines)-2] {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		e, _ := parse(line)
		requireSound(t, e)
	})
}

func BenchmarkParse(b *testing.B) {
	for _, c := range dialects {
		if !strings.Contains(c.name, " ") {
			b.Run(c.name, func(b *testing.B) {
				var (
					p logline.Parser
					e event.Event
				)
				b.SetBytes(int64(len(c.line)))
				b.ReportAllocs()
				for b.Loop() {
					p.Parse(c.line, &e)
				}
			})
		}
	}
}
