package event_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
)

func TestTypeOfLevels(t *testing.T) {
	for level, want := range map[slog.Level]event.Type{
		-1000: event.Debug, -1: event.Debug, 0: event.Info, 3: event.Info, 4: event.Warn,
		8: event.Error, 11: event.Error, 12: event.Fatal, 1000: event.Fatal,
	} {
		assert.Equal(t, want, event.TypeOf(level), "level %d", level)
	}
}

func TestParseTypes(t *testing.T) {
	for list, want := range map[string]event.Types{
		"": 0, "Problems": event.Problems, " INFO , problems,": event.Common, "all,meta": event.All | event.Only(event.Meta),
	} {
		got, err := event.ParseTypes(list)
		require.NoError(t, err)
		assert.Equal(t, want, got, list)
		again, _ := event.ParseTypes(got.String())
		assert.Equal(t, want, again, list)
	}
	_, err := event.ParseTypes("warning")
	assert.EqualError(t, err, `unknown type "warning": use one of debug, info, warn, error, fatal, meta, or a group: common, problems, all`)
}

func TestSubjectAlwaysHasFourSafeTokens(t *testing.T) {
	for name, token := range map[string]string{
		"": "_", "a.b": "a_b", "my app": "my_app", "*": "_", ">": "_", "\r\n": "__", "é\xff": "__", "A-z_9": "A-z_9",
		strings.Repeat("x", 10000): strings.Repeat("x", 64),
	} {
		e := event.Event{Service: name, Component: name}
		assert.Equal(t, "shout.info."+token+"."+token, e.Subject("shout"))
	}
}

func TestFilterChecksTheTrueName(t *testing.T) {
	f := event.Filter{Types: event.Only(event.Error), Services: []string{"a.b", "a b"}}
	assert.Equal(t, []string{"p.error.a_b.*", "p.fatal.a_b.*"}, f.Subjects("p"))
	assert.True(t, f.Match(&event.Event{Type: event.Fatal, Service: "a.b"}))
	assert.False(t, f.Match(&event.Event{Type: event.Fatal, Service: "a_b"}))
	assert.False(t, f.Match(&event.Event{Type: event.Warn, Service: "a.b"}))
}

func TestMetaMustBeAskedFor(t *testing.T) {
	assert.False(t, event.Filter{}.Match(&event.Event{Type: event.Meta}))
	assert.Len(t, event.Filter{}.Subjects("p"), 5)
	assert.Equal(t, []string{"p.*.*.*"}, event.Filter{Types: event.All | event.Only(event.Meta)}.Subjects("p"))
}
