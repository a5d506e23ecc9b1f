package query_test

import (
	"flag"
	"math/rand/v2"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/query"
)

func TestMatch(t *testing.T) {
	e := sample(t)
	for text, want := range map[string]bool{
		"": true, "types=PROBLEMS": true, "types=error,info": false,
		"service=api,sh*": true, "service=!shop": false, "service=s*,!*p": false, "component=!http": true, "component=d": false,
		"host=web-?": true, "host=example.com": false,
		"trace=4BF92F3577B34DA6A3CE929D0E0E4736": true, "trace=4bf9": false,
		"trace=00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01": true,
		"grep=slow": true, "grep=SLOW": false, "grep=(?i)SLOW": true, "grep=^GET$": true, "grep=503": true, "grep=^b$": true,
		`grep=say "250`: true, `grep=\\n`: false, "grep=method": false, "grep=req.method=GET": true, "grep=status=200": false,
		"grep=none&grep=slow": true, "where=ok&where=cached": false, "where=ok||cached&where=status>1": true,
	} {
		values, err := url.ParseQuery(text)
		require.NoError(t, err)
		q, err := query.FromValues(values).Compile()
		require.NoError(t, err)
		assert.Equal(t, want, q.Match(e), text)
		assert.True(t, !want || q.Filter().Match(e), "the filter of %s is narrower than its query", text)
	}
}

func TestGrepAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	some := func(n int, pieces ...string) (text string) {
		for range random.IntN(n) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 5000 {
		pattern := some(6, "k", "S", "ab", "é", "(?i)", "|", "(a|sk)", "+", "?", "*", "^", "$", ".", `"`, "[kK]")
		want, err := regexp.Compile(pattern)
		if err != nil {
			continue
		}
		q, err := query.Spec{Grep: pattern}.Compile()
		require.NoError(t, err)
		for range 10 {
			value := some(5, "k", "K", "\u212a", "s", "S", "ſ", "ab", "AB", "é", "É", `"`)
			e := &event.Event{Message: "-", Fields: event.Object(event.Member{Key: "k", Value: event.String(value)})}
			require.Equal(t, want.MatchString(value) || want.MatchString("-"), q.Match(e), "%s in %q", pattern, value)
		}
	}
}

func TestTypes(t *testing.T) {
	assert.False(t, matches(t, query.Spec{}, &event.Event{Type: event.Debug}))
	assert.True(t, matches(t, query.Spec{Types: query.List{"error"}}, &event.Event{Type: event.Fatal}))
	_, err := query.Spec{Types: query.List{"eror"}}.Compile()
	assert.ErrorContains(t, err, `types: unknown type "eror": use one of debug, info`)
}

func TestSpecReadsAlikeEverywhere(t *testing.T) {
	want := query.Spec{
		Types: query.List{"warn", "error"}, Services: query.List{"shop", "!cart"}, Components: query.List{"db"},
		Hosts: query.List{"web-*"}, Grep: "slow", Where: "a in [1, 2]", Trace: "abc",
	}
	var fromFlags, fromYAML query.Spec
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	fromFlags.Define(flags)
	require.NoError(t, flags.Parse(want.Args()))
	assert.Equal(t, want, fromFlags)

	require.NoError(t, yaml.Unmarshal([]byte(`
types: warn, error
service: [shop, "!cart"]
component: db
host: web-*
grep: slow
where: a in [1, 2]
trace: abc`), &fromYAML))
	assert.Equal(t, want, fromYAML)
}

func TestParseRange(t *testing.T) {
	now := time.Date(2027, 1, 10, 9, 0, 0, 0, time.FixedZone("", 3600))
	show := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.In(now.Location()).Format("Jan 2 15:04:05.9")
	}
	for _, c := range []struct{ since, until, from, to string }{
		{"", "", "", ""},
		{"15m", "now", "Jan 10 08:45:00", "Jan 10 09:00:00"},
		{"1w", "1d12h ago", "Jan 3 09:00:00", "Jan 8 21:00:00"},
		{"yesterday", "Today", "Jan 9 00:00:00", "Jan 10 00:00:00"},
		{"2027-01-02", "2027/01/02 14:30", "Jan 2 00:00:00", "Jan 2 14:30:00"},
		{"2027-01-02T10:00:00.5Z", "2027-01-02t10:00:00-05:00", "Jan 2 11:00:00.5", "Jan 2 16:00:00"},
		{"8:15", "08:30:10", "Jan 10 08:15:00", "Jan 10 08:30:10"},
		{"22:00", "11pm", "Jan 9 22:00:00", "Jan 9 23:00:00"},
		{"23:00", "01:00", "Jan 9 23:00:00", "Jan 10 01:00:00"},
		{"", "18:00", "", "Jan 10 18:00:00"},
	} {
		from, to, err := query.ParseRange(c.since, c.until, now)
		require.NoError(t, err)
		assert.Equal(t, []string{c.from, c.to}, []string{show(from), show(to)}, "%+v", c)
	}
	for _, bad := range []string{"15", "1M", "01/02/2027", "25:00", "2027-02-30", "soon"} {
		_, _, err := query.ParseRange(bad, "", now)
		assert.ErrorContains(t, err, "since: \""+bad+"\" is not a time")
	}
	_, _, err := query.ParseRange("1h", "2h", now)
	assert.ErrorContains(t, err, "is before the start")
}
