package file_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/shout/shout/shouttest"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/file"
)

func TestContract(t *testing.T) {
	for name, start := range map[string]func(t *testing.T, dir string) sink.Sink{
		"json": func(t *testing.T, dir string) sink.Sink { return open(t, dir+"/app.log", file.WithMaxSize(100_000)) },
		"text": func(t *testing.T, dir string) sink.Sink { return open(t, dir+"/app.log", file.WithText()) },
		"tree": func(t *testing.T, dir string) sink.Sink { return openTree(t, dir+"/{service}/{type}.log") },
	} {
		t.Run(name, func(t *testing.T) {
			shouttest.TestSink(t, func(t *testing.T) shouttest.Fixture {
				dir := t.TempDir()
				return shouttest.Fixture{Sink: start(t, dir), Concurrent: true, Stored: func() string {
					var all strings.Builder
					for _, name := range filesIn(t, dir) {
						all.WriteString(contents(t, filepath.Join(dir, name)))
					}
					return all.String()
				}}
			})
		})
	}
}
