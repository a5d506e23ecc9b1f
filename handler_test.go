package shout_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/sink"
)

func TestTheLineOnTheWire(t *testing.T) {
	s := natstest.Run(t)
	nc := natstest.Connect(t, s.URL())
	sub, err := nc.SubscribeSync("acme.warn.>")
	require.NoError(t, err)
	require.NoError(t, nc.Flush())
	h, _ := open(t, shout.WithURL(s.URL()), shout.WithPrefix("acme"), shout.WithHost("web-1"), shout.WithPID(7))

	r := slog.NewRecord(time.Date(2027, 1, 2, 14, 16, 23, 315208999, time.FixedZone("", 3600)), slog.LevelWarn+1, "slow", 0)
	r.Add("component", "db", "took", 1500*time.Millisecond)
	require.NoError(t, h.Handle(t.Context(), r))

	m, err := sub.NextMsg(natstest.Patience)
	require.NoError(t, err)
	e, err := event.Decode(string(m.Data))
	require.NoError(t, err)
	assert.Equal(t, "acme.warn.shop.db", m.Subject)
	assert.Equal(t, string(e.AppendJSON(nil))+"\n", string(m.Data), "the handler's shortcut and the event's encoder agree")
	assert.JSONEq(t, `{"time":"2027-01-02T13:16:23.315208Z","type":"warn","level":"WARN+1","service":"shop","component":"db",
		"host":"web-1","pid":7,"version":1,"run":"`+e.Run+`","seq":1,"message":"slow","fields":{"took":"1.5s"}}`, string(m.Data))
}

func TestAttachedAndSubscribedSinksGetTheSameEvents(t *testing.T) {
	s, attached := natstest.Run(t), new(tape)
	subscribed := listen(t, natstest.Connect(t, s.URL()))
	_, log := open(t, shout.WithURL(s.URL()), shout.WithSink(attached), shout.WithSource())
	log.With("a", 1).WithGroup("g").Warn("a\xffb", "k\xff", "v\xffb")
	log.Info("")
	assert.Equal(t, attached.all(), subscribed.await(t, 2))
	assert.Equal(t, "a\uFFFDb", attached.all()[0].Message)
}

func TestUsersKeysCannotTouchTheEnvelope(t *testing.T) {
	log, got := recording(t)
	keys := []string{"type", "service", "component", "host", "pid", "time", "version", "message", "level", "source", "run", "seq"}
	for _, key := range keys {
		log.Info("m", key, 5)
		log.Info("m", slog.Group(key, "x", "meta"))
	}
	log.WithGroup("g").Info("m", "component", "inner")
	for i, e := range got.all() {
		assert.Equal(t, "shout.info.shop.shout_test", e.Subject("shout"))
		assert.Equal(t, []any{"m", os.Getpid(), uint64(i + 1)}, []any{e.Message, e.PID, e.Seq})
		if i < 2*len(keys) {
			assert.JSONEq(t, fmt.Sprintf([]string{`{%q:5}`, `{%q:{"x":"meta"}}`}[i%2], keys[i/2]), string(e.Fields))
		}
	}
}

func TestAwkwardNamesGiveFourTokens(t *testing.T) {
	s := natstest.Run(t)
	nc := natstest.Connect(t, s.URL())
	sub, err := nc.SubscribeSync("shout.info.*.*")
	require.NoError(t, err)
	require.NoError(t, nc.Flush())
	for _, name := range []string{"", "a.b", "my app", "*", ">", "a\r\nb", strings.Repeat("é", 5000)} {
		_, log := open(t, shout.WithURL(s.URL()), shout.WithService("s"+name))
		log.Info("m", "component", name)
		m, err := sub.NextMsg(natstest.Patience)
		require.NoError(t, err)
		assert.Regexp(t, `^shout\.info(\.[A-Za-z0-9_-]{1,64}){2}$`, m.Subject)
		e, err := event.Decode(string(m.Data))
		require.NoError(t, err)
		assert.Equal(t, []string{"s" + name, name}, []string{e.Service, e.Component})
	}
}

func TestSourceAndLevelComeFromTheRecord(t *testing.T) {
	log, got := recording(t, shout.WithSource(), shout.WithLevel(slog.Level(-8)))
	pc, file, line, _ := runtime.Caller(0)
	for _, r := range []slog.Record{
		slog.NewRecord(time.Now(), -8, "m", pc+1), slog.NewRecord(time.Time{}, 2, "m", 0), slog.NewRecord(time.Now(), 12, "m", 0),
	} {
		require.NoError(t, log.Handler().Handle(t.Context(), r))
	}
	e := got.all()
	assert.Equal(t, fmt.Sprint(file, ":", line), e[0].Location())
	assert.Empty(t, e[1].Source)
	assert.Zero(t, e[1].Time)
	assert.Equal(t, []slog.Level{-8, 2, 12}, []slog.Level{e[0].Level, e[1].Level, e[2].Level})
	assert.Equal(t, []event.Type{event.Debug, event.Info, event.Fatal}, []event.Type{e[0].Type, e[1].Type, e[2].Type})
	assert.True(t, event.Filter{Types: event.Only(event.Error)}.Match(&e[2]))
}

func TestReplaceAttr(t *testing.T) {
	log, got := recording(t, shout.WithSource(), shout.WithReplaceAttr(func(groups []string, a slog.Attr) slog.Attr {
		switch a.Key {
		case slog.TimeKey, "drop":
			return slog.Attr{}
		case slog.MessageKey:
			return slog.String(a.Key, strings.ToUpper(a.Value.String()))
		case slog.SourceKey:
			return slog.String(a.Key, "here")
		case "path":
			return slog.String("was_in", strings.Join(groups, "/"))
		case "bad":
			panic("oops")
		}
		return a
	}))
	log.WithGroup("a").With("drop", 1).Info("hi", slog.Group("b", "path", 1), "bad", 1)
	e := got.all()[0]
	assert.Equal(t, []any{time.Time{}, "HI", "here"}, []any{e.Time, e.Message, e.Location()})
	assert.JSONEq(t, `{"a":{"b":{"was_in":"a/b"},"bad":"!PANIC in ReplaceAttr: oops"}}`, string(e.Fields))
}

func TestLevels(t *testing.T) {
	t.Run("a LevelVar", func(t *testing.T) {
		var level slog.LevelVar
		log, got := recording(t, shout.WithLevel(&level))
		log.Debug("no")
		level.Set(slog.LevelDebug)
		log.Debug("yes")
		assert.Equal(t, []string{"yes"}, got.messages())
	})
	t.Run("by component", func(t *testing.T) {
		t.Setenv("SHOUT_LEVEL", " WARN , db=debug,chatty=error")
		log, got := recording(t)
		log.Info("no")
		log.Warn("warn")
		log.With("component", "db").Debug("scope")
		log.Debug("call", "component", "db")
		log.With("component", "db").Debug("no", "component", "api")
		log.Warn("no", "component", "chatty")
		assert.Equal(t, []string{"warn", "scope", "call"}, got.messages())
	})
	t.Run("an option beats the variable", func(t *testing.T) {
		t.Setenv("SHOUT_LEVEL", "debug")
		h, _ := open(t, shout.WithLevel(slog.LevelError), shout.WithURL(natstest.Run(t).URL()))
		assert.False(t, h.Enabled(t.Context(), slog.LevelWarn))
	})
}

func TestValuesAreTakenAtTheCall(t *testing.T) {
	s := natstest.Run(t)
	got := listen(t, natstest.Connect(t, s.URL()))
	_, log := open(t, shout.WithURL(s.URL()))
	m, n := map[string]int{}, 0
	for ; n < 500; n++ {
		m["n"] = n
		log.Info("m", "m", m, "n", &n)
	}
	for i, e := range got.await(t, 500) {
		require.Equal(t, []int{i, i}, []int{number(e, "m.n"), number(e, "n")})
	}
}

type talkative struct{ log *slog.Logger }

func (v talkative) LogValue() slog.Value {
	v.log.Info("inner")
	return slog.IntValue(1)
}

func TestAValueMayLog(t *testing.T) {
	log, got := recording(t)
	log.Info("outer", "v", talkative{log})
	assert.Equal(t, []string{"inner", "outer"}, got.messages())
}

func TestALargeEventIsShortened(t *testing.T) {
	for _, limit := range []int32{2048, 1 << 20} {
		s := natstest.Run(t, func(o *server.Options) { o.MaxPayload = limit })
		got, whole := listen(t, natstest.Connect(t, s.URL())), new(tape)
		_, log := open(t, shout.WithURL(s.URL()), shout.WithSink(whole))
		huge := strings.Repeat("€", int(limit)*2)
		log.Info("big", "small", "kept", "huge", huge)
		log.Info("next")

		e := got.await(t, 2)[0]
		value, _ := e.Fields.Get("huge")
		small, _ := e.Fields.Get("small")
		_, marked := e.Extra.Get("truncated")
		assert.True(t, marked)
		assert.Equal(t, []string{"big", "kept"}, []string{e.Message, small.Text()})
		assert.Greater(t, len(value), int(limit)/2)
		assert.True(t, strings.HasPrefix(huge, strings.TrimSuffix(value.Text(), "…")) && utf8.ValidString(string(value)))
		assert.Greater(t, len(whole.all()[0].Fields), len(huge), "an attached sink has no limit")
	}
}

func TestOrdinaryCallsDoNotAllocate(t *testing.T) {
	if raceEnabled {
		t.Skip("the race detector empties pools")
	}
	nothing := sink.Func(func(context.Context, []event.Event) error { return nil })
	for name, option := range map[string]shout.Option{"shipping": nil, "with a sink": shout.WithSink(nothing)} {
		_, log := open(t, shout.WithURL(natstest.Run(t).URL()), option)
		log = log.With("request", "r1").WithGroup("g")
		err := errors.New("failed")
		call := func() {
			log.LogAttrs(context.Background(), slog.LevelInfo, "message", slog.String("s", `"quoted" é`),
				slog.Int("n", 123456), slog.Duration("d", time.Second), slog.Time("t", time.Now()), slog.Any("err", err))
		}
		assert.Zero(t, testing.AllocsPerRun(50000, call), name)
	}
}

func TestAttachedSinks(t *testing.T) {
	t.Run("filters", func(t *testing.T) {
		problems := new(tape)
		log, all := recording(t, shout.WithLevel(slog.LevelDebug), shout.WithSink(problems, event.Filter{Types: event.Problems, Components: []string{"a.b"}}))
		log.Debug("1")
		log.Error("2", "component", "a_b")
		log.Error("3", "component", "a.b")
		assert.Equal(t, []string{"1", "2", "3"}, all.messages())
		assert.Equal(t, []string{"3"}, problems.messages())
	})
	t.Run("one at a time and in order", func(t *testing.T) {
		var seqs []uint64 // with no lock of its own
		log, _ := recording(t, shout.WithSink(sink.Func(func(_ context.Context, events []event.Event) error {
			seqs = append(seqs, events[0].Seq)
			return nil
		})))
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() { flood(log, 0, 500) })
		}
		wg.Wait()
		assert.Len(t, seqs, 4000)
		assert.IsIncreasing(t, seqs)
	})
	t.Run("a failure is told once and harms no other", func(t *testing.T) {
		var told reports
		log, got := recording(t, told.option(), shout.WithSink(sink.Func(func(_ context.Context, events []event.Event) error {
			if events[0].Message == "bad" {
				panic("broken")
			}
			return nil
		})))
		log.Info("bad")
		log.Info("bad")
		log.Info("good")
		told.await(t, "works again")
		assert.Equal(t, 1, strings.Count(told.String(), "panic: broken"))
		assert.Len(t, got.all(), 3)
	})
}

func init() {
	programs["plain"] = func() {
		slog.SetDefault(slog.New(shout.NewHandler()))
		slog.Info("hello", "n", 1)
	}
	programs["sink fails"] = func() {
		h := shout.Install(shout.WithSink(sink.Func(func(_ context.Context, events []event.Event) error {
			slog.Info("from the sink")
			if events[0].Message == "unwritten" {
				return errors.New("disk full")
			}
			return nil
		})))
		slog.Info("written")
		slog.Info("unwritten")
		h.Close()
		slog.Info("late")
	}
}

func TestConsole(t *testing.T) {
	url := "SHOUT_URL=" + natstest.Run(t).URL()
	_, stderr, _ := run(t, "plain", url)
	assert.Regexp(t, `^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d \(child/shout_test\) INFO : hello n=1\n$`, stderr)

	_, stderr, _ = run(t, "plain", url, "SHOUT_CONSOLE=JSON")
	assert.True(t, json.Valid([]byte(stderr)), stderr)

	_, stderr, _ = run(t, "plain", url, "SHOUT_CONSOLE=off")
	assert.Empty(t, stderr)

	_, stderr, _ = run(t, "sink fails", url)
	assert.NotContains(t, stderr, ": written")
	for _, want := range []string{"disk full", ": unwritten", ": late", ": from the sink"} {
		assert.Contains(t, stderr, want)
	}
}

func TestABadSettingIsNamedAndEventsGoToTheConsole(t *testing.T) {
	url := "SHOUT_URL=" + natstest.Run(t).URL()
	for setting, want := range map[string]string{
		"SHOUT_LEVEL=loud":                         `unknown level "loud"`,
		"SHOUT_CONSOLE=yaml":                       "use text, json or off",
		"SHOUT_URL=nats://bob:s3cr/et@127.0.0.1:1": "URL number 1 is malformed",
		"SHOUT_URL=http://127.0.0.1:1":             "unknown scheme",
		"SHOUT_CREDS=no-such-file":                 "no-such-file",
		"SHOUT_CA=no-such-file":                    "no-such-file",
	} {
		_, stderr, status := run(t, "plain", url, "SHOUT_CONSOLE=off", setting)
		assert.Zero(t, status)
		assert.Equal(t, 1, strings.Count(stderr, want), stderr)
		assert.Contains(t, stderr, "INFO : hello")
		assert.NotContains(t, stderr, "s3cr")
	}
}
