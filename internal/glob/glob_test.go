package glob_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shout/shout/internal/glob"
)

func TestMatch(t *testing.T) {
	names := []string{"web-1", "web-2", "db", "a/[b]"}
	for patterns, want := range map[string]string{
		"": "web-1 web-2 db a/[b]", "db": "db", "web-?": "web-1 web-2", "web* !*2": "web-1", "!web*": "db a/[b]", "*[b]": "a/[b]",
		"web": "", "a/*": "a/[b]", "db*": "db", "db?": "",
	} {
		ps := glob.Patterns(strings.Fields(patterns))
		assert.Equal(t, want, strings.Join(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !ps.Match(name) }), " "), patterns)
	}
	assert.Equal(t, []string{"a", "b"}, glob.Patterns{"a", "!c*", "b"}.Exact())
	assert.Nil(t, glob.Patterns{"a", "b*"}.Exact())
}
