package search

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var midway = Cursor{Version: 1, First: 1, Turn: 900, Head: 1000, Low: 500, Top: 627, Cut: 1798895783315208, Span: 512, After: eventID{510, 42}}

func TestCursorBelongsToItsStream(t *testing.T) {
	got, err := ParseCursor(midway.String(), 1000)
	require.NoError(t, err)
	assert.Equal(t, midway, got)
	_, err = ParseCursor(midway.String(), 999)
	assert.Error(t, err)
}

// No cursor that is accepted leads outside the stream.
func FuzzParseCursor(f *testing.F) {
	f.Add(midway.String())
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := ParseCursor(text, 1000); err == nil {
			require.True(t, 1 <= c.floor() && c.floor() <= c.Low && c.Low <= 1001 && c.Top <= 1000, "%+v", c)
		}
	})
}
