package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sample = `{"time":"2027-01-02T10:00:00Z","type":"debug","service":"shop","component":"db","host":"a","version":1,"message":"query"}
{"time":"2027-01-02T10:00:01Z","type":"info","service":"shop","component":"http","host":"a","version":1,"message":"served","trace_id":"ab12","fields":{"status":200,"took":"2ms","req":{"id":1,"path":"/"}}}
{"time":"2027-01-02T10:00:02.5Z","type":"error","service":"cart","component":"http","host":"b","version":1,"message":"failed","trace_id":"ab12","fields":{"status":503,"took":"1.5s"}}
`

func (w world) file(content string) string {
	path := filepath.Join(w.TempDir(), "app.log")
	require.NoError(w, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestFilters(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	path := w.file(sample)
	for args, want := range map[string]string{
		"":                                   "query served failed",
		"-types Debug,ERROR":                 "query failed",
		"-service s* -component !db":         "served",
		"-host b":                            "failed",
		"-grep ^2ms":                         "served",
		"-where status>=500&&took>250ms":     "failed",
		"-trace AB12":                        "served failed",
		"-since 2027-01-02T10:00:01Z":        "served failed",
		"-utc -until 2027-01-02T10:00:01":    "query served",
		"-n 1 -service shop":                 "served",
		"-n 0":                               "",
		"-count 2":                           "query served",
		"-follow -until 2020-01-01":          "",
		"-follow -types problems -count 1":   "failed",
		"-follow -for 10ms -service nothing": "",
	} {
		got := w.tail(append(strings.Fields(args), path, onlyMessage)...).result()
		assert.Equal(t, want, strings.Join(strings.Fields(got), " "), args)
	}
}

func TestDisplay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	path := w.file(sample)
	assert.Equal(t, `2027-01-02 10:00:00 (shop/db) DEBUG: query
2027-01-02 10:00:01 (shop/http) INFO : served status=200 req.id=1
2027-01-02 10:00:02 b (cart/http) ERROR: failed status=503
`, w.tail(path, "-utc", "-fields", "s*,req", "-hide", "req.path").result())

	assert.Equal(t, "2027-01-02T10:00:01.000Z\tinfo / []\n",
		w.tail(path, "-utc", "-grep", "served", "-format", `{{.Time}}\t{{.Type}} {{.Field "req.path"}} [{{.Field "none"}}]`).result())
	assert.Contains(t, w.tail(path, "-color", "always", "-grep", "ail").result(), "f\x1b[7mail\x1b[0med")
	assert.Regexp(t, `(?s)^3 events.*cart +error +0.4/s +1\n.* 1  served\n$`, w.tail(path, "-stats").result())
	assert.Contains(t, w.tail(path, "-stats", "-format", "json").result(), `{"service":"cart","type":"error","count":1,"rate":0.4}`)
}

func TestNoLineActsOnTheTerminalOrIsHidden(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	path := w.file(`{"type":"info","service":"s\u001b","version":1,"message":"one\ntwo\u001b[2J","fields":{"k":"\u009b"}}` + "\ntorn \x1b[2J\n")
	for _, args := range [][]string{{}, {"-format", "json"}, {"-stats"}, {"-format", `{{.}}`}, {"-format", `{{.Service}}{{.Message}}{{.Fields}}{{.Field "k"}}`}} {
		got := w.tail(append(args, path)...).result()
		assert.False(t, strings.ContainsAny(got, "\x1b\u009b"), "%q", got)
		assert.Contains(t, got, "torn")
	}
	for line := range strings.Lines(w.tail(path, "-format", "json").result()) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
	filtered := w.tail(path, "-types", "error")
	assert.Empty(t, filtered.result())
	assert.Contains(t, filtered.stderr.String(), `not an event: torn \x1b[2J`)
}

func TestStandardInputIsShownAtOnce(t *testing.T) {
	t.Parallel()
	p := newWorld(t, "").tail("-", onlyMessage)
	in, err := p.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())
	fmt.Fprintln(in, "a")
	p.await(&p.stdout, "a\n")
	fmt.Fprint(in, `{"level":"warn","msg":"from another logger"}`)
	in.Close()
	assert.Equal(t, "a\nfrom another logger\n", p.result())
}

func TestAClosedPipeEndsItQuietly(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for _, p := range []*process{w.tail(w.file(strings.Repeat(sample, 10_000))), w.tail(w.file(sample), "-follow")} {
		p.Stdout = nil
		out, err := p.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, p.Start())
		_, err = bufio.NewReader(out).ReadString('\n')
		require.NoError(t, err)
		out.Close()
		assert.Empty(t, p.failure(0))
	}
}

func TestMistakes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for args, want := range map[string]string{
		"-types eror":           "debug, info, warn, error, fatal, meta, or a group: common, problems, all",
		"-format yaml":          "use text, json, or a template",
		"-format {{.Msg}}":      ".Message",
		"-color red":            "auto, always, never",
		"-where status=500":     "-where: unexpected \"=\": use == (1:7)\n | status=500\n | ......^",
		"-grep (":               "-grep: error parsing regexp",
		"-since 01/02/2027":     "-since: \"01/02/2027\" is not a time",
		"-n -1":                 "0 or more",
		"-url nats://x app.log": "not both",
		"-follow false":         "-follow=false",
	} {
		assert.Contains(t, w.tail(strings.Fields(args)...).failure(2), want)
	}
	assert.Contains(t, w.tail(filepath.Join(w.dir, "missing.log")).failure(1), "missing.log")
}

func TestHelpAndVersion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "nats://me:hunter2@127.0.0.1:1")
	help := w.tail("-help").result()
	assert.Contains(t, help, "Examples:")
	assert.NotContains(t, help, "hunter2")
	assert.Regexp(t, `^shout-tail \S+ go1`, w.tail("-version").result())
}
