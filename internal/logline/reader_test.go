package logline_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/logline"
)

// messages returns each event's message, followed by its mark if it was cut.
func messages(t *testing.T, source io.Reader, maxLine int) (all []string) {
	r := logline.NewReader(source)
	r.MaxLine = maxLine
	for {
		var e event.Event
		format, err := r.Next(&e)
		if err != nil {
			require.Equal(t, io.EOF, err)
			return all
		}
		requireSound(t, e)
		if format == logline.Cut {
			e.Message += string(e.Extra)
		}
		all = append(all, e.Message)
	}
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

const limit = 40

var (
	ab      = []string{"a", "b"}
	xs      = strings.Repeat("x", limit)
	streams = []struct {
		name, input string
		want        []string
	}{
		{"nothing", "", nil},
		{"no last newline", "a\nb", ab},
		{"CRLF and blank lines", "\r\n{\"msg\":\"a\"}\r\n  \r\n\r\nb\r\n\x1a", ab},
		{"CR", "{\"msg\":\"a\"}\rb\r", ab},
		{"byte order marks", "\ufeff{\"msg\":\"a\"}\n\ufeff{\"msg\":\"b\"}\n", ab},
		{"UTF-16LE", utf16(unicode.LittleEndian, "{\"msg\":\"é\"}\r\nb"), []string{"é", "b"}},
		{"UTF-16BE", utf16(unicode.BigEndian, "a\nb"), ab},
		{"array", `[{"msg":"a","x":["}",{}]},{"msg":"b"}]`, ab},
		{"array with a byte order mark", "\ufeff[{\"msg\":\"a\"}, \"b\"]", ab},
		{"indented array", "[\r\n  {\r\n    \"msg\": \"a\"\r\n  },\r\n  {\"msg\": \"b\"}\r\n]\r\n", ab},
		{"arrays and lines", "[{\"msg\":\"a\"}]\n[]\nb\n[ ]", ab},
		{"array that breaks off", `[{"msg":"a"},{"msg":"b`, []string{"a", `{"msg":"b`}},
		{"indented objects", "{\n  \"msg\": \"a\"\n}\n{ \n\t\"msg\" : \"b\"\n}", ab},
		{"indented, and nearly JSON", "{\n \"msg\": \"a\",\n \"n\": NaN,\n}\nb", ab},
		{"lone brace", "{\n  code();\n}\n{\"msg\":\"a\"}", []string{"{", "  code();", "}", "a"}},
		{"brace before a line", "{\n{\"msg\":\"a\"}\n", []string{"{", "a"}},
		{"brackets", "[INFO] a\n[{w}] b\n[]x\n[", []string{"[INFO] a", "[{w}] b", "[]x", "["}},
		{"counted frames", "21 <14>1 - - - - - - a\nb19 <14>1 - - - - - - c\n3 items", []string{"a\nb", "c", "3 items"}},
		{"line at the limit", xs + "\r\nb", []string{xs, "b"}},
		{"long line", "a\n" + xs + "yyy\nb", []string{"a", xs + `{"truncated":43}`, "b"}},
		{"long last line", xs + strings.Repeat("y", 9960), []string{xs + `{"truncated":10000}`}},
		{"long element", `[{"k":"` + xs + `"},{"msg":"b"}]`, []string{`{"k":"` + xs[6:] + `{"truncated":48}`, "b"}},
		{"long frame", "44 <14>" + xs + "5 <14>b", []string{"<14>" + xs[4:] + `{"truncated":44}`, "b"}},
	}
)

func TestReaderFindsEventsHoweverTheyArrive(t *testing.T) {
	for _, c := range streams {
		t.Run(c.name, func(t *testing.T) {
			assert.Equal(t, c.want, messages(t, strings.NewReader(c.input), limit))
			assert.Equal(t, c.want, messages(t, iotest.OneByteReader(strings.NewReader(c.input)), limit), "byte by byte")
			assert.Equal(t, c.want, messages(t, iotest.DataErrReader(strings.NewReader(c.input)), limit), "with an early EOF")
		})
	}
}

func TestEventsOutliveLaterReads(t *testing.T) {
	var want []string
	for i := range 600 {
		want = append(want, strings.Repeat(string(rune('a'+i%26)), 1+i*i%5000))
	}
	want = append(want, strings.Repeat("z", 3<<20))
	assert.Equal(t, want, messages(t, strings.NewReader(strings.Join(want, "\n")), 0))
}

func TestReadyNeverWaitsAndAnErrorComesLast(t *testing.T) {
	broken := errors.New("broken")
	r := logline.NewReader(io.MultiReader(strings.NewReader("a\nb\n\nc"), iotest.ErrReader(broken)))
	var e event.Event
	for _, want := range []struct {
		ready   bool
		message string
	}{{false, "a"}, {true, "b"}, {false, "c"}} {
		assert.Equal(t, want.ready, r.Ready())
		_, err := r.Next(&e)
		require.NoError(t, err)
		assert.Equal(t, want.message, e.Message)
	}
	_, err := r.Next(&e)
	assert.Equal(t, broken, err)
}

func FuzzReader(f *testing.F) {
	for _, c := range streams {
		f.Add(c.input[:min(len(c.input), 200)])
	}
	f.Fuzz(func(t *testing.T, input string) {
		require.Equal(t, messages(t, strings.NewReader(input), limit), messages(t, iotest.OneByteReader(strings.NewReader(input)), limit))
	})
}
