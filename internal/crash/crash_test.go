package crash

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
)

func TestFormat1StaysReadable(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, Arm(dir, event.Event{Run: "alive"}))
	defer discard(armed.lock)

	reports := Collect(dir)
	require.Len(t, reports, 1)
	assert.Empty(t, Collect(dir), "a report that is taken is not given out again")
	e := reports[0].Event
	assert.Equal(t, []any{"shop", "web-1", 4711, "panic: assignment to entry in nil map"}, []any{e.Service, e.Host, e.PID, e.Message})

	reports[0].Done(true)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1)
	assert.Equal(t, "alive"+suffix, left[0].Name())
}

func FuzzParse(f *testing.F) {
	f.Add("{}\n\ngoroutine 7 [running]:\nmain.f()")
	f.Fuzz(func(t *testing.T, text string) {
		if e, crashed := parse(text); crashed {
			require.NotEmpty(t, e.Message)
			_, err := event.Decode(string(e.AppendJSON(nil)))
			require.NoError(t, err)
		}
	})
}
