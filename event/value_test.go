package event_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
)

func TestCutValue(t *testing.T) {
	for text, want := range map[string]event.Value{`{"a":[1]},2`: `{"a":[1]}`, `"a\"b" `: `"a\"b"`, `1.5}`: "1.5", `{"a"`: "", ` 1`: "", ``: ""} {
		v, rest := event.CutValue(text)
		assert.Equal(t, want, v)
		assert.Equal(t, text, string(v)+rest)
	}
}

func TestGetReachesIntoGroupsAndDottedKeys(t *testing.T) {
	const fields event.Value = `{"http":{"status":500},"http.path":"/a","big":9007199254740993}`
	for path, want := range map[string]event.Value{"http.status": "500", "http.path": `"/a"`, "http.x": "", "big.x": "", "htt": ""} {
		got, ok := fields.Get(path)
		assert.Equal(t, want, got, path)
		assert.Equal(t, want != "", ok, path)
	}
	big, _ := fields.Get("big")
	n, _ := big.Int()
	assert.EqualValues(t, 9007199254740993, n)
}

func TestObjectLeavesOutAbsentValues(t *testing.T) {
	assert.EqualValues(t, `{"b\"":"x"}`, event.Object(event.Member{Key: "a"}, event.Member{Key: `b"`, Value: event.String("x")}))
}

// plain rebuilds a value as encoding/json would decode it.
func plain(v event.Value) any {
	switch v.Kind() {
	case event.KindObject:
		members := map[string]any{}
		for key, value := range v.Members() {
			members[key] = plain(value)
		}
		return members
	case event.KindArray:
		elements := []any{}
		for value := range v.Elements() {
			elements = append(elements, plain(value))
		}
		return elements
	case event.KindString:
		return v.Text()
	case event.KindNumber:
		return json.Number(v)
	case event.KindBool:
		return v == "true"
	}
	return nil
}

func FuzzValue(f *testing.F) {
	for _, text := range []string{
		`{"a":[1,-0.5e+3,true,null,{}],"b" : "\u00e9\ud800\"\\"}`, `[ ]`, `[1,]`, `{"a"}`, `1.`, `-`, `1e`, `"\x"`, `"\u12"`, "\"\x01\"", `tru`, "",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v := event.Value(text)
		if len(text) > 1000 {
			t.Skip("may be nested past the limit")
		}
		onOneLine := strings.TrimSpace(text) == text && !strings.Contains(text, "\n")
		require.Equal(t, json.Valid([]byte(text)) && utf8.ValidString(text) && onOneLine, v.Valid())
		if got := plain(v); v.Valid() {
			var want any
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			require.NoError(t, decoder.Decode(&want))
			require.Equal(t, want, got)
		}
	})
}

func FuzzString(f *testing.F) {
	for _, s := range []string{"", "plain text of more than eight bytes", "a\xffb\"\\\n\x1b é\u2028\xe2\x82"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		v, want := event.String(s), string([]rune(s))
		var got string
		require.True(t, v.Valid())
		require.NoError(t, json.Unmarshal([]byte(v), &got))
		require.Equal(t, want, got)
		require.Equal(t, want, v.Text())
	})
}
