package step_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/hub/internal/route"
	"github.com/shout/shout/hub/internal/step"
	"github.com/shout/shout/hub/internal/strict"
)

// newStep makes the step that a file writes as "kind: arguments".
func newStep(t testing.TB, text string) step.Func {
	node, err := strict.Parse([]byte(text))
	require.NoError(t, err)
	makeStep, err := route.BuiltIn().Steps[node.Content[0].Value](node.Content[1])
	require.NoError(t, err, text)
	apply, err := makeStep()
	require.NoError(t, err)
	return apply
}

func TestFields(t *testing.T) {
	for _, c := range []struct{ step, in, want string }{
		{`set: {a: 1, b: x}`, ``, `{"a":1,"b":"x"}`},
		{`set: {a: 2}`, `{"a":1,"b":1}`, `{"a":2,"b":1}`},
		{`set: {a: 2}`, `{ }`, `{"a":2}`},
		{`set: {u.id: 7}`, `{"u":{"n":1}}`, `{"u":{"n":1,"id":7}}`},
		{`set: {u.a.b: 7}`, `{}`, `{"u":{"a":{"b":7}}}`},
		{`set: {u.id: 7}`, `{"u.id":1}`, `{"u.id":7}`},
		{`set: {u.id: 7}`, `{"u":"ann"}`, `{"u":"ann","u.id":7}`},
		{`set: {fields.host: x}`, ``, `{"host":"x"}`},
		{`set: {a: 007, b: 1.10, c: 12345678901234567890123, d: 2027-01-02, e: "5", f: True, g: no, h: [1, {i: ~}]}`, ``,
			`{"a":"007","b":1.10,"c":12345678901234567890123,"d":"2027-01-02","e":"5","f":true,"g":"no","h":[1,{"i":null}]}`},
		{`default: {a: 9, b: 9, c: 9}`, `{"a":0,"b":null}`, `{"a":0,"b":9,"c":9}`},
		{`rename: {a: b, b: a, none: c}`, `{"a":1,"b":2}`, `{"b":1,"a":2}`},
		{`rename: {u.id: user}`, `{"u":{"id":1,"n":2}}`, `{"u":{"n":2},"user":1}`},
		{`rename: {u: u.name}`, `{"u":"ann"}`, `{"u":{"name":"ann"}}`},
		{`rename: {host: peer}`, `{"host":"x"}`, `{"peer":"x"}`},
		{`drop: [a, u.id]`, `{"a":1,"ab":2,"a.b":3,"u":{"id":1,"n":2},"u.id":3}`, `{"ab":2,"u":{"n":2}}`},
		{`drop: items.cost`, `{"items":[{"cost":1,"n":1},2]}`, `{"items":[{"n":1},2]}`},
		{`keep: [a, u.id, v.x]`, `{"a":{"x":1},"a.b":2,"b":2,"u":{"id":1,"n":2},"v":{"y":1}}`, `{"a":{"x":1},"a.b":2,"u":{"id":1}}`},
		{`keep: a`, `{"b":1}`, ``},
		{`truncate: 3`, `{"a":"æøåæ","b":"æøå","c":[{"d":"a\nbcd"}],"n":123456}`, `{"a":"æø…","b":"æøå","c":[{"d":"a\n…"}],"n":123456}`},
		{`truncate: {length: 2, fields: a}`, `{"a":"abc","b":"abc"}`, `{"a":"a…","b":"abc"}`},
		{`redact:`, `{"h":{"Authorization":["x"]},"a":1}`, `{"h":{"Authorization":"[REDACTED]"},"a":1}`},
		{`redact: [email, card.no]`, `{"l":[{"E-Mail":"x"}],"card":{"no":1},"no":2}`, `{"l":[{"E-Mail":"[REDACTED]"}],"card":{"no":"[REDACTED]"},"no":2}`},
		{`redact: {patterns: '\d{4}'}`, `{"a":"x\u0031234y","b":[5678,9]}`, `{"a":"x[REDACTED]y","b":["[REDACTED]",9]}`},
	} {
		e := event.Event{Fields: event.Value(c.in)}
		require.NoError(t, newStep(t, c.step)(&e), c.step)
		assert.Equal(t, c.want, string(e.Fields), c.step)
	}
}

func TestEnvelope(t *testing.T) {
	e := event.Event{Service: "shop", Host: "web", Message: "pin 1234 given", Fields: `{"msg":"m","lvl":"loud"}`, Extra: `{"x":"1234"}`}
	for _, text := range []string{`set: {service: audit, level: warn+2}`, `default: {host: h, component: c}`, `redact: {keys: host, patterns: '\d+'}`} {
		require.NoError(t, newStep(t, text)(&e))
	}
	assert.Equal(t, event.Event{
		Type: event.Warn, Level: slog.LevelWarn + 2, Service: "audit", Component: "c", Host: "[REDACTED]",
		Message: "pin [REDACTED] given", Fields: `{"msg":"m","lvl":"loud"}`, Extra: `{"x":"[REDACTED]"}`,
	}, e)
	require.NoError(t, newStep(t, `truncate: {length: 4, fields: message}`)(&e))
	assert.Equal(t, "pin…", e.Message)
	require.NoError(t, newStep(t, `rename: {msg: message}`)(&e))
	assert.Equal(t, "m", e.Message)
	assert.ErrorContains(t, newStep(t, `rename: {lvl: level}`)(&e), `"loud" is no level`)
}

func TestRequire(t *testing.T) {
	apply := newStep(t, `require: [user.id, trace_id]`)
	assert.NoError(t, apply(&event.Event{Fields: `{"user":{"id":0}}`, TraceID: "t"}))
	assert.EqualError(t, apply(&event.Event{Fields: `{"user":{"id":null}}`, TraceID: "t"}), "user.id is missing")
	assert.EqualError(t, apply(&event.Event{Fields: `{"user":{"id":1}}`}), "trace_id is missing")
}

func TestSample(t *testing.T) {
	one, other, byTrace := newStep(t, `sample: 0.1`), newStep(t, `sample: 0.1`), newStep(t, `sample: {rate: 0.5, by: trace_id}`)
	kept, untraced, traces := 0, 0, make(map[string]bool)
	for seq := range uint64(20000) {
		e := event.Event{Run: "run", Seq: seq + 1}
		if byTrace(&e) == nil {
			untraced++
		}
		passes := one(&e) == nil
		require.Equal(t, passes, other(&e) == nil)
		if passes {
			kept++
		}
		e.TraceID = fmt.Sprint(seq % 100)
		if earlier, seen := traces[e.TraceID]; seen {
			require.Equal(t, earlier, byTrace(&e) == nil)
		}
		traces[e.TraceID] = byTrace(&e) == nil
	}
	assert.InDelta(t, 2000, kept, 200)
	assert.InDelta(t, 10000, untraced, 400, "events with no trace are not one group")
}

func TestRateLimitGoesByTheEventsTimes(t *testing.T) {
	apply, passed := newStep(t, `rate_limit: {events: 3, per: 1m, by: service}`), make(map[string]int)
	start := time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC)
	require.NoError(t, apply(&event.Event{Service: "a", Time: start.AddDate(50, 0, 0)}), "a wrong clock must not matter to the rest")
	for _, second := range rand.New(rand.NewPCG(1, 1)).Perm(600) {
		for _, service := range []string{"a", "b"} {
			if apply(&event.Event{Service: service, Time: start.Add(time.Duration(second) * time.Second)}) == nil {
				passed[service]++
			}
		}
	}
	assert.Equal(t, map[string]int{"a": 30, "b": 30}, passed)
}

func FuzzFields(f *testing.F) {
	f.Add(`{"a":{"b":[1,{"c":"x"}],"b.c":2}, "a.b" : {"c":null},"":{"":"\ud83d\ude00"}}`, "a.b.c")
	f.Add(`{ "a" : { } }`, "a.b")
	f.Fuzz(func(t *testing.T, fields, path string) {
		var name step.Name
		v := event.Value(fields)
		if !v.Valid() || v.Kind() != event.KindObject || strings.Trim(path, "abc.") != "" || len(path) > 20 || name.UnmarshalText([]byte(path)) != nil {
			t.Skip()
		}
		after := func(text string) event.Value {
			e := event.Event{Fields: v}
			require.NoError(t, newStep(t, text)(&e))
			require.True(t, e.Fields == "" || json.Valid([]byte(e.Fields)), "%s gave %s", text, e.Fields)
			got, _ := e.Fields.Get(path)
			return got
		}
		before, _ := v.Get(path)
		assert.EqualValues(t, "7", after("set: {"+path+": 7}"))
		assert.Empty(t, after("drop: "+path))
		assert.Empty(t, after("rename: {"+path+": z}"))
		assert.Equal(t, before, after("keep: "+path))
		assert.Contains(t, []event.Value{"", `"[REDACTED]"`}, after("redact: "+path))
		after("truncate: 1")
	})
}

func BenchmarkSteps(b *testing.B) {
	for _, size := range []int{5, 500} {
		members := []event.Member{{Key: "user", Value: `{"id":4711,"email":"a@example.com"}`}}
		for i := range size - 1 {
			members = append(members, event.Member{Key: fmt.Sprint("key", i), Value: `"some ordinary text"`})
		}
		in := event.Event{Time: time.Now(), Run: "run", Seq: 1, Message: "request served", Fields: event.Object(members...)}
		for _, text := range []string{
			`set: {env: prod}`, `rename: {key3: k}`, `keep: [user.id]`, `drop: [user.email]`, `require: key3`, `truncate: 16`,
			`redact: email`, `redact: {patterns: '\d{16}'}`, `sample: 0.1`, `rate_limit: 10`,
		} {
			apply := newStep(b, text)
			b.Run(fmt.Sprint(size, " fields/", text), func(b *testing.B) {
				var e event.Event
				for b.Loop() {
					e = in
					_ = apply(&e)
				}
			})
		}
	}
}
