package encode_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
)

var rules = encode.Rules{Secrets: encode.NewSecrets(encode.DefaultSecrets)}

func attrs(args ...any) []slog.Attr { return slog.Group("", args...).Value.Group() }

func encoded(e *encode.Encoder, plan *encode.Plan, scope encode.Scope, outer, list []slog.Attr) string {
	var r slog.Record
	r.AddAttrs(list...)
	fields, _ := e.AppendRecord(nil, &r, plan, &scope, outer, "")
	return string(fields)
}

func fields(args ...any) string {
	return encoded(&encode.Encoder{Rules: rules}, new(encode.Plan), encode.Scope{}, nil, attrs(args...))
}

func valueOf(t *testing.T, x any) string {
	t.Helper()
	text := fields("v", x, "after", 1)
	require.True(t, event.Value(text).Valid(), text[:min(len(text), 200)])
	value, ok := strings.CutSuffix(strings.TrimPrefix(text, `{"v":`), `,"after":1}`)
	require.True(t, ok, "the next field is whole")
	return value
}

type (
	hidden        string
	hiddenPointer struct{ Text string }
	grouped       struct{}
	endless       struct{}
	forking       struct{}
	myError       struct{ text string }
	badError      struct{}
	badJSON       struct{}
	badText       struct{}
	badValuer     struct{}
	rawJSON       string
	ring          struct{ Next *ring }
)

func (hidden) LogValue() slog.Value         { return slog.StringValue("***") }
func (*hiddenPointer) LogValue() slog.Value { return slog.StringValue("***") }
func (grouped) LogValue() slog.Value {
	return slog.GroupValue(attrs("a", 1, "password", "x", "a", 2)...)
}
func (endless) LogValue() slog.Value { return slog.AnyValue(endless{}) }
func (forking) LogValue() slog.Value {
	return slog.GroupValue(attrs("l", forking{}, "r", forking{})...)
}
func (e *myError) Error() string               { return e.text }
func (badError) Error() string                 { panic("in Error") }
func (badJSON) MarshalJSON() ([]byte, error)   { panic("in MarshalJSON") }
func (badText) MarshalText() ([]byte, error)   { panic("in MarshalText") }
func (badValuer) LogValue() slog.Value         { panic("in LogValue") }
func (r rawJSON) MarshalJSON() ([]byte, error) { return []byte(r), nil }

func TestValues(t *testing.T) {
	loop := new(ring)
	loop.Next = loop
	selfMap := map[string]any{}
	selfMap["m"] = selfMap
	for i, c := range []struct {
		value any
		want  string
	}{
		{nil, `null`},
		{int64(math.MinInt64), `-9223372036854775808`},
		{1500 * time.Millisecond, `"1.5s"`},
		{time.Date(2027, 1, 2, 3, 4, 5, 6, time.FixedZone("", 3600)), `"2027-01-02T03:04:05.000000006+01:00"`},
		{errors.New("a\xffb"), "\"a\uFFFDb\""},
		{[]float64{math.NaN(), math.Inf(-1), 1e21, 0.5}, `["NaN","-Inf",1e+21,0.5]`},
		{1 + 2i, `"(1+2i)"`},
		{struct {
			C chan int
			N int
		}{N: 1}, `{"C":"!UNSUPPORTED: chan int","N":1}`},
		{(*time.Time)(nil), `"<nil>"`},
		{(*myError)(nil), `"<nil>"`},
		{[]any{badError{}, badJSON{}, badText{}, badValuer{}, 1},
			`["!PANIC: in Error","!PANIC: in MarshalJSON","!PANIC: in MarshalText","!PANIC: in LogValue",1]`},
		{badValuer{}, `"!PANIC: in LogValue"`},
		{endless{}, `"!LIMIT: too deep or too large"`},
		{loop, `{"Next":"!CYCLE"}`},
		{selfMap, `{"m":"!CYCLE"}`},
		{rawJSON("{\n \"a\": [1, {\"Password\": 2}]}"), `{"a":[1,{"Password":"[REDACTED]"}]}`},
		{rawJSON(`{"a"`), `"!ERROR: unexpected end of JSON input"`},
		{rawJSON(strings.Repeat("[", 999) + strings.Repeat("]", 999)), `"!LIMIT: too deep or too large"`},
		{map[any]int{1: 1, 2.5: 2, [1]int{3}: 3}, `{"1":1,"2.5":2,"[3]":3}`},
		{map[any]bool{1: true, "1": true}, `{"1":true,"1#2":true}`},
		{&url.URL{Scheme: "https", User: url.UserPassword("u", "p"), Host: "h"}, `"https://u:xxxxx@h"`},

		{hidden("x"), `"***"`},
		{slog.GroupValue(slog.Any("t", hidden("x"))), `{"t":"***"}`},
		{[]hidden{"x"}, `["***"]`},
		{map[hidden]hidden{"x": "y"}, `{"***":"***"}`},
		{struct{ T hidden }{"x"}, `{"T":"***"}`},
		{struct{ T hiddenPointer }{hiddenPointer{"x"}}, `{"T":"***"}`},
		{hiddenPointer{"x"}, `"***"`},
		{[]any{slog.IntValue(1), slog.Int("k", 2), grouped{}}, `[1,{"k":2},{"a":2,"password":"[REDACTED]"}]`},
		{struct {
			Err  error
			Took time.Duration
		}{errors.New("e"), time.Second}, `{"Err":"e","Took":"1s"}`},
	} {
		assert.Equal(t, c.want, valueOf(t, c.value), "case %d, a %T", i, c.value)
	}
}

func TestAValueThatNeverEndsIsCutOff(t *testing.T) {
	assert.Less(t, len(valueOf(t, forking{})), 17<<20)
}

type inner struct {
	Shared string
	Deep   int `json:"deep,string"`
}

type Other struct{ Flat bool }

func TestStructsComeOutAsWithEncodingJSON(t *testing.T) {
	type outer struct {
		inner
		*Other
		Shared  int
		Named   Other     `json:"named"`
		Skipped int       `json:"-"`
		Empty   []int     `json:",omitempty"`
		Zero    time.Time `json:",omitzero"`
		Bytes   []byte
		Array   [2]byte
		Addr    netip.Addr
		ByAddr  map[netip.Addr]*float32
		Number  json.Number
		private int
	}
	for _, value := range []any{
		outer{Number: "0"},
		&outer{
			inner{"s", 4}, &Other{true}, 1, Other{}, 2, []int{1}, time.Unix(5, 0).UTC(), []byte("hi"), [2]byte{1, 2},
			netip.IPv6Loopback(), map[netip.Addr]*float32{netip.IPv6Loopback(): new(float32(0.1))}, "12.50", 9,
		},
	} {
		want, err := json.Marshal(value)
		require.NoError(t, err)
		assert.Equal(t, string(want), valueOf(t, value))
	}
}

func TestSecrets(t *testing.T) {
	for _, key := range []string{"password", "PASSWORD", "apiKey", "API-Key", "x-api-key", "Access Token", "_secret_", "db.password"} {
		assert.Equal(t, fmt.Sprintf(`{%q:"[REDACTED]"}`, key), fields(key, "x"))
	}
	for _, key := range []string{"password_length", "tokens", "secretary", "key", "password.policy", "é"} {
		assert.Equal(t, fmt.Sprintf(`{%q:"x"}`, key), fields(key, "x"))
	}
	assert.Equal(t, `{"credentials":"[REDACTED]"}`, fields(slog.Group("credentials", "user", "u")))
	assert.Equal(t, `{"Accept":["a"],"Authorization":"[REDACTED]","Set-Cookie":"[REDACTED]"}`,
		valueOf(t, http.Header{"Authorization": {"Bearer x"}, "Set-Cookie": {"c"}, "Accept": {"a"}}))
	assert.Equal(t, `[{"pw":"[REDACTED]"}]`, valueOf(t, []struct {
		Password string `json:"pw"`
	}{{"x"}}))
	assert.False(t, encode.NewSecrets(nil).Has("password"))
}

// A model is an object kept the slow and obvious way. A nested model is a group.
type model map[string]any

func (m model) add(list []slog.Attr) {
	for _, a := range list {
		if a.Value.Kind() != slog.KindGroup {
			m[a.Key] = a.Value.Any()
			continue
		}
		probe := model{}
		if probe.add(a.Value.Group()); len(probe) == 0 {
			continue
		}
		group, ok := m[a.Key].(model)
		if a.Key == "" {
			group = m
		} else if !ok {
			group = model{}
			m[a.Key] = group
		}
		group.add(a.Value.Group())
	}
}

func randomAttrs(r *rand.Rand, depth int) (list []slog.Attr) {
	keys := []string{"a", "b", "c", "a\"", "", "a key that is too long to be remembered"}
	for range r.IntN(4) {
		switch key := keys[r.IntN(len(keys))]; r.IntN(5) {
		case 0:
			list = append(list, slog.Any(key, map[string]int{keys[r.IntN(3)]: 1}))
		case 1, 2:
			if depth < 3 {
				list = append(list, slog.GroupAttrs(key, randomAttrs(r, depth+1)...))
			}
		default:
			list = append(list, slog.Int(key, r.IntN(1000)))
		}
	}
	return list
}

// varied returns attributes that are much like those in list.
func varied(r *rand.Rand, list []slog.Attr) (like []slog.Attr) {
	for _, a := range list {
		switch n := r.IntN(8); {
		case n == 0:
			like = append(like, randomAttrs(r, 2)...)
		case n == 1:
			like = append(like, slog.Int(a.Key, 1))
		case n == 2:
			like = append(like, slog.Group(a.Key, "a", 1))
		case a.Value.Kind() == slog.KindGroup:
			like = append(like, slog.GroupAttrs(a.Key, varied(r, a.Value.Group())...))
		default:
			like = append(like, a)
		}
	}
	if r.IntN(8) == 0 {
		like = append(like, slog.Int("more", 1))
	}
	return like
}

func requireUniqueKeys(t *testing.T, v event.Value) {
	seen := map[string]bool{}
	for key, value := range v.Members() {
		require.False(t, seen[key], v)
		seen[key] = true
		requireUniqueKeys(t, value)
	}
}

func TestTheLastValueWinsAndGroupsMerge(t *testing.T) {
	r, e := rand.New(rand.NewPCG(1, 2)), &encode.Encoder{}
	for range 20000 {
		var (
			scope  encode.Scope
			groups []string
		)
		want, outer := model{}, randomAttrs(r, 1)
		want.add(outer)
		addInGroups := func(list []slog.Attr) {
			for i := len(groups) - 1; i >= 0; i-- {
				list = []slog.Attr{slog.GroupAttrs(groups[i], list...)}
			}
			want.add(list)
		}
		for range r.IntN(5) {
			if name := string(rune('a' + r.IntN(3))); r.IntN(2) == 0 {
				scope, groups = scope.WithGroup(name), append(groups, name)
				continue
			}
			list := randomAttrs(r, 0)
			addInGroups(list)
			e.Begin(&scope, nil)
			for i := range list {
				e.Add(&list[i])
			}
			scope = e.Scope(&scope)
		}
		list := randomAttrs(r, 0)
		addInGroups(list)

		plan := new(encode.Plan)
		if r.IntN(2) == 0 { // the site has logged something else before
			encoded(e, plan, scope, nil, varied(r, list))
		}
		got := encoded(e, plan, scope, outer, list)
		if len(want) == 0 {
			require.Empty(t, got)
			continue
		}
		wantJSON, err := json.Marshal(want)
		require.NoError(t, err)
		require.JSONEq(t, string(wantJSON), got)
		requireUniqueKeys(t, event.Value(got))
	}
}

func TestKeysRepeatAmongVeryMany(t *testing.T) {
	var args []any
	for i := range 100000 {
		args = append(args, strconv.Itoa(i%99999), i)
	}
	got := event.Value(fields(args...))
	first, _ := got.Get("0")
	assert.EqualValues(t, "99999", first)
	assert.Equal(t, 99999, strings.Count(string(got), ":"))
	assert.Equal(t, "{\"k\uFFFD\":2}", fields("k\xff", 1, "k\xfe", 2))
}

func TestAppendUint(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range uint64(200000) {
		for _, n := range []uint64{i, 1e6 - 1e5 + i, 1e12 - 1e5 + i, r.Uint64() >> r.IntN(64)} {
			if got := string(encode.AppendUint([]byte("x"), n)); got != "x"+strconv.FormatUint(n, 10) {
				require.Fail(t, "wrong digits", "%d gave %s", n, got)
			}
		}
	}
}

func TestDurationsAreGosText(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 20000 {
		d := time.Duration(r.Int64()>>r.IntN(64)).Round(time.Duration(math.Pow10(r.IntN(11)))) * time.Duration(1-r.IntN(9)/8*2)
		require.Equal(t, `{"d":"`+d.String()+`"}`, fields("d", d))
	}
}

func FuzzFields(f *testing.F) {
	f.Add("key", "a\xff\"\n€", []byte(`{"token":[1,2]}`), 700)
	f.Fuzz(func(t *testing.T, key, text string, raw []byte, limit int) {
		long := strings.Repeat(text, 50)
		e := event.Event{Message: long, Component: text, Fields: event.Value(fields(
			key, text, "raw", json.RawMessage(raw), "map", map[string]any{key: long, text: []string{long, key}},
		))}
		require.True(t, json.Valid([]byte(e.Fields)), e.Fields)
		limit = 600 + limit&4095
		encode.Shorten(&e, limit)
		line := e.AppendJSON(nil)
		require.Less(t, len(line), limit)
		_, err := event.Decode(string(line))
		require.NoError(t, err)
	})
}

func TestShorten(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var random func(depth int) any
	random = func(depth int) any {
		switch n := r.IntN(1 << r.IntN(9)); {
		case depth == 3 || r.IntN(2) == 0:
			return strings.Repeat([]string{"x", "€", "\x01", `"`}[r.IntN(4)], n*8)
		case r.IntN(2) == 0:
			list := make([]any, n>>(2*depth))
			for i := range list {
				list[i] = random(depth + 1)
			}
			return list
		default:
			object := map[string]any{}
			for i := range n >> (2 * depth) {
				object[strings.Repeat("k", r.IntN(40))+strconv.Itoa(i)] = random(depth + 1)
			}
			return object
		}
	}
	for range 300 {
		e := event.Event{Run: "run", Seq: 7, Message: "short", Host: random(3).(string), Fields: event.Value(fields("id", 42, "a", random(0), "b", random(0)))}
		size, limit := len(e.AppendJSON(nil))+1, 600+r.IntN(5000)
		encode.Shorten(&e, limit)
		line := e.AppendJSON(nil)
		require.Less(t, len(line), limit)
		got, err := event.Decode(string(line))
		require.NoError(t, err)
		id, _ := got.Fields.Get("id")
		mark, _ := got.Extra.Get(encode.TruncatedKey)
		require.Equal(t, []any{"short", uint64(7), event.Value("42")}, []any{got.Message, got.Seq, id})
		if size > limit {
			require.EqualValues(t, strconv.Itoa(size), mark)
		} else {
			require.Empty(t, mark)
		}
	}
}
