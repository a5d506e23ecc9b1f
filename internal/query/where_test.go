package query_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/query"
)

const line = `{"time":"2027-01-02T13:16:23.315208Z","type":"warn","level":"WARN+1","service":"shop","component":"db",` +
	`"host":"web-1","pid":4711,"run":"r1","seq":12,"message":"slow query","source":{"file":"db.go","line":7},"zone":"eu",` +
	`"trace_id":"4bf92f3577b34da6a3ce929d0e0e4736","fields":{"status":503,"took":"1.5s","limit":"900ms","ratio":0.25,` +
	`"id":9007199254740993,"huge":18446744073709551615,"low":-18446744073709551615,"code":"404","cached":false,"ok":true,` +
	`"err":null,"host":"example.com","count":3,"größe":2,"note":"say \"250ms\"\nnow","user-agent":"curl/8","k8s.pod":"p-1",` +
	`"event":{"kind":"audit"},"req":{"method":"GET","headers":{"Accept":["a","b"]}},"items":[{"n":1},{"n":2}],"tags":["x",7]}}`

func sample(t testing.TB) *event.Event {
	e, err := event.Decode(line)
	require.NoError(t, err)
	return &e
}

func matches(t testing.TB, spec query.Spec, e *event.Event) bool {
	q, err := spec.Compile()
	require.NoError(t, err, "%+v", spec)
	return q.Match(e)
}

// Each expression is tried negated too, which tells false from unknown.
func TestWhere(t *testing.T) {
	holds := []string{
		`status >= 500 && took > 250ms`, `status == 503.0`, `500 <= status < 600`, `status in 500..599`, `status in [404, 503]`,
		`status not in [200]`, `code == 404`, `code > "99"`, `status == "503"`, `ratio < .5`, `ratio * 100 == 25`, `status % 100 == 3`,
		`status / 2 == 251.5`, `-status < 0`, `größe == 2 && took < 1m30s`, `count == 3`,
		`took == 1500ms`, `took > limit`, `took > "250ms"`, `took > duration("1s")`, `took in 1s..2s`, `took < 1d`, `took > 1µs`,
		`took - limit == 600ms`, `took / count == 0.5s`, `took / 500ms == 3`, `took > 1.5 * limit`,
		`id == 9007199254740993`, `id != 9007199254740992`, `id + 1 == 9007199254740994`, `huge > 18446744073709551614`,
		`huge == 18446744073709551615`, `low < -18446744073709551614`, `id * id > huge`,
		`ok`, `!cached`, `cached == false`, `req`, `!err`, `err == nil`, `err == null`, `missing == nil`, `status != nil`,
		`has(err)`, `!has(missing)`, `(missing ?? 5) == 5`, `missing > 1 || ok`, `status != "text"`,
		`note contains '"250ms"'`, `message matches "^slow\\s"`, `message startsWith "slow"`, `message endsWith "query"`,
		`upper(message) == "SLOW QUERY"`, `lower(req.method) == "get"`, `status startsWith "5"`, `"low" in message`,
		`req.method == "GET"`, `req?.method == "GET"`, `req.headers["Accept"][1] == "b"`, `items[-1].n == 2`, `k8s.pod == "p-1"`,
		`fields["user-agent"] == "curl/8"`, `"x" in tags`, `tags contains 7`, `"method" in req`, `len(items) == 2`, `len(message) == 10`,
		`service == "shop" and component == "db"`, `pid == 4711`, `seq == 12`, `run == "r1"`, `source.line == 7`, `zone == "eu"`,
		`host == "example.com"`, `event.host == "web-1"`, `event.kind == "audit"`, `trace_id startsWith "4bf9"`,
		`type == "WARN"`, `type >= "warn"`, `level > "warn"`, `level < "fatal"`, `level == 5`, `level == "WARN+1"`,
		`time > "2027-01-02T14:16:00+01:00"`, `time < "2027-01-04"`,
	}
	undecided := []string{
		`missing`, `missing == 1`, `missing != 1`, `missing < 1`, `missing contains ""`, `missing matches ""`, `missing in [1]`,
		`status > missing`, `req.missing.deeper == 1`, `status.inner == 1`, `items[2].n == 1`, `len(missing) == 0`, `missing + 1 > 0`,
		`fields.service == "shop"`, `span_id == ""`, `missing && ok`, `missing || cached`,
		`took > 250`, `status > 250ms`, `message > 1`, `req > 1`, `status / 0 > 1`, `status % 0 == 0`,
	}
	e := sample(t)
	for _, where := range holds {
		assert.True(t, matches(t, query.Spec{Where: where}, e), where)
		assert.False(t, matches(t, query.Spec{Where: "!(" + where + ")"}, e), "not %s", where)
	}
	for _, where := range undecided {
		assert.False(t, matches(t, query.Spec{Where: where}, e), where)
		assert.False(t, matches(t, query.Spec{Where: "!(" + where + ")"}, e), "not %s", where)
	}
}

func TestIntegersCompareExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		a := new(big.Int).Lsh(big.NewInt(random.Int64N(3)-1), random.UintN(130))
		b := new(big.Int).Add(a, big.NewInt(random.Int64N(5)-2))
		e := &event.Event{Fields: event.Value(fmt.Sprintf(`{"n":%v}`, a))}
		for order, operator := range map[int]string{-1: "<", 0: "==", 1: ">"} {
			where := fmt.Sprint("n ", operator, " ", b)
			require.Equal(t, a.Cmp(b) == order, matches(t, query.Spec{Where: where}, e), "%v: %s", a, where)
		}
	}
}

func TestBadExpressionShowsItsPlace(t *testing.T) {
	_, err := query.Spec{Where: `größe > 250ms && status = 500`}.Compile()
	require.EqualError(t, err, `where: unexpected "=": use == (1:25)
 | größe > 250ms && status = 500
 | ........................^`)

	for where, want := range map[string]string{
		`status >=`:                 "ends too soon (1:9)",
		`took > 1s 2s`:              `unexpected "2s" (1:11)`,
		`took > 5sec`:               "bad number syntax",
		`took > 999999w`:            "too long a duration (1:8)",
		`message == "open`:          "not terminated",
		`message matches "("`:       "missing closing )",
		`message matches other`:     "pattern in quotes (1:17)",
		`status + 1`:                "not a test",
		`"timeout"`:                 "not a test",
		`not status == 500`:         "parentheses",
		`user-agent == "x"`:         `fields["a-b"]`,
		`has("err")`:                "without quotes",
		`len() > 1`:                 "one argument",
		`size(a) > 1`:               "unknown function size",
		`all(1..1000000000, # > 0)`: "unknown function all",
		`a == [1]`:                  "only follow",
		`let x = 1; x > 0`:          "not supported",
	} {
		_, err := query.Spec{Where: where}.Compile()
		assert.ErrorContains(t, err, want, where)
	}
}

func TestCostIsBounded(t *testing.T) {
	doubling := strings.Repeat("1 < (", 60) + "a" + strings.Repeat(") < 2", 60)
	for _, spec := range []query.Spec{
		{Where: doubling},
		{Where: strings.Repeat("a > 1 && ", 10_000) + "b"},
		{Where: strings.Repeat(`a matches "x{1000}" && `, 100) + "b"},
		{Where: strings.Repeat("(", 30_000) + "a" + strings.Repeat(")", 30_000)},
		{Grep: strings.Repeat("x{1000}", 100)},
	} {
		_, err := spec.Compile()
		assert.Error(t, err)
	}
	assert.True(t, matches(t, query.Spec{Where: "status in [" + strings.Repeat("1, ", 5000) + "503]"}, sample(t)))
}

func TestMatchDoesNotAllocate(t *testing.T) {
	q, err := query.Spec{Where: `status >= 500 && took > 250ms && req.method in ["GET"] && ratio < 1 && service == "shop"`}.Compile()
	require.NoError(t, err)
	e := sample(t)
	require.True(t, q.Match(e))
	assert.Zero(t, testing.AllocsPerRun(100, func() { q.Match(e) }))
}

func FuzzWhere(f *testing.F) {
	for _, seed := range []string{`status >= 500 && took > 250ms`, `items[-1].n in 1..2`, `a-b`, `!has(x) || len(tags) % 2 == -1.5`, `note matches "\\d"`} {
		f.Add(seed)
	}
	e := sample(f)
	f.Fuzz(func(t *testing.T, where string) {
		q, err := query.Spec{Where: where}.Compile()
		if err != nil {
			return
		}
		matched := q.Match(e)
		if opposite, err := (query.Spec{Where: "!(" + where + "\n)"}).Compile(); err == nil {
			require.False(t, matched && opposite.Match(e))
		}
	})
}
