package tail_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shout/shout/cmd/shout-tail/internal/tail"
	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/query"
)

func BenchmarkFiles(b *testing.B) {
	const events = 200_000
	var content []byte
	for i := range events {
		e := event.Event{
			Time: time.UnixMicro(1e15 + int64(i)*997), Service: fmt.Sprint("shop", i%3), Component: fmt.Sprint("part", i%5),
			Host: "web-1", PID: 4711, Run: "k3j4h5g6f7d8", Seq: uint64(i + 1), Message: "request handled",
			Fields: event.Value(fmt.Sprintf(`{"method":"GET","path":"/api/orders/%d","user":"user-%d","bytes":%d,"status":%d,"took":"%d.5ms"}`,
				i, i%9973, i%65521, 200+i%50/49*300, i%400)),
		}
		content = append(e.AppendJSON(content), '\n')
	}
	path := filepath.Join(b.TempDir(), "app.log")
	require.NoError(b, os.WriteFile(path, content, 0o600))
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	require.NoError(b, err)
	defer null.Close()

	var template tail.Format
	require.NoError(b, template.Set(`{{.Time}} {{.Field "user"}} {{.Message}}`))
	for name, c := range map[string]tail.Config{
		"text":        {},
		"where":       {Query: query.Spec{Where: "status >= 500 && took > 250ms"}},
		"grep":        {Query: query.Spec{Grep: "user-42$"}},
		"grep-nocase": {Query: query.Spec{Grep: "(?i)timeout"}},
		"grep-either": {Query: query.Spec{Grep: "timeout|refused"}},
		"grep-key":    {Query: query.Spec{Grep: "status=500"}},
		"fields":      {Fields: query.List{"user", "took"}},
		"template":    {Format: template},
		"stats":       {Stats: true},
		"last":        {Last: new(1000)},
		"merge":       {Files: []string{path, path, path}},
	} {
		b.Run(name, func(b *testing.B) {
			c.Files, c.Stdout, c.Stderr = append(c.Files, path), null, os.Stderr
			for b.Loop() {
				require.NoError(b, tail.Run(b.Context(), c))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*events*len(c.Files)), "ns/event")
		})
	}
}
