package tail

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
)

func TestPiecesPrintWhatTheTemplateWould(t *testing.T) {
	events := []event.Event{{}, {
		Time: time.Unix(1798895783, 315208000), Type: event.Warn, Level: slog.LevelWarn + 1, Service: "shop", Component: "db", Host: "web",
		PID: 7, Run: "run", Seq: 9, Message: "a\x1b[2J\nb", TraceID: "t", SpanID: "s", Source: `{"file":"a.go","line":3}`, Fields: `{"req":{"id":"\u202e"}}`,
	}}
	isPlain := map[string]bool{
		"{{" + strings.Join(slices.Collect(maps.Keys(names)), "}} {{") + "}}": true,
		`[{{.Field "req.id"}}] {{- .Time.Format "15:04" }} {{/* a note */}}`:  true,
		`{{.Message | len}}`:       false,
		`{{$m := .Message}}`:       false,
		`{{.Field .Service}}`:      false,
		`{{if .PID}}x{{end}}`:      false,
		`{{define "a"}}x{{end}}`:   false,
		`{{.Time.Unix}} {{.Type}}`: false,
	}
	for format, plain := range isPlain {
		var (
			f           Format
			quick, slow strings.Builder
		)
		require.NoError(t, f.Set(format))
		pieces := piecesOf(f.template)
		assert.Equal(t, plain, pieces != nil, format)
		require.NoError(t, (&templateSink{w: &quick, template: f.template, pieces: pieces}).Write(t.Context(), events))
		require.NoError(t, (&templateSink{w: &slow, template: f.template}).Write(t.Context(), events))
		assert.Equal(t, slow.String(), quick.String())
	}
}
