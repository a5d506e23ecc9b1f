package file_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/file"
)

func openTree(t testing.TB, path string, opts ...file.Option) *file.Tree {
	t.Helper()
	tree, err := file.NewTree(path, append([]file.Option{failOnTrouble(t)}, opts...)...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, tree.Close()) })
	return tree
}

func TestTreeNamesFilesAfterEvents(t *testing.T) {
	needEasternZone(t)
	e := event.Event{Time: time.Date(2027, 1, 2, 23, 0, 0, 0, time.UTC), Type: event.Warn, Service: "shop", Component: "db", Host: "web.eu"}
	for want, opts := range map[string][]file.Option{
		"app-shop/web_eu/db.warn.2027-01-03": nil,
		"app-shop/web_eu/db.warn.2027-01-02": {file.WithUTC()},
	} {
		dir := t.TempDir()
		tree := openTree(t, dir+"/app-{service}/{host}/{component}.{type}.{date}", opts...)
		assert.Empty(t, filesIn(t, dir))
		require.NoError(t, tree.Write(t.Context(), []event.Event{e}))
		assert.Equal(t, []string{want}, filesIn(t, dir))
	}
}

func TestNoEventLeavesTheTree(t *testing.T) {
	outer := t.TempDir()
	names := []string{"", ".", "..", "../up", "/abs", `..\up`, "a/b", "a\x00b", "a\nb", "{host}", "NUL", "日本", strings.Repeat("x", 10_000)}
	events := numbered(1, uint64(len(names)))
	for i, name := range names {
		events[i].Service, events[i].Host = name, name
	}
	require.NoError(t, openTree(t, outer+"/a/logs/{service}/{host}").Write(t.Context(), events))
	for _, name := range filesIn(t, outer) {
		assert.Regexp(t, `^a/logs/\w{1,64}/\w{1,64}$`, name)
	}
	assert.ElementsMatch(t, span(1, uint64(len(names))), numbersIn(t, outer))
}

func TestBadPatternsAreNamed(t *testing.T) {
	for path, want := range map[string]string{
		"logs/{Service}.log": "use {service}",
		"logs/{date.log":     "brace",
		"logs/{host}/../x":   `".."`,
		"logs/{host}/":       "file name",
		"":                   "file name",
	} {
		_, err := file.NewTree(path)
		assert.ErrorContains(t, err, want, path)
	}
}

func TestTreeRejectsOnlyEventsWhoseNameCannotBeAFile(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(dir+"/archive", 0o700))
	events := numbered(1, 3)
	events[1].Service = "archive"
	var rejected *sink.RejectedError
	require.ErrorAs(t, openTree(t, dir+"/{service}").Write(t.Context(), events), &rejected)
	assert.Equal(t, 1, rejected.Count)
	assert.Equal(t, []uint64{1, 3}, numbersIn(t, dir))

	err := openTree(t, dir+"/shop/{service}").Write(t.Context(), events)
	require.Error(t, err)
	assert.NotErrorAs(t, err, &rejected, "the root is at fault")
}

func TestTreeCompressesAndDeletesPastDays(t *testing.T) {
	const day = 24 * time.Hour
	dir := t.TempDir()
	plant := func(name string, age time.Duration) {
		require.NoError(t, os.MkdirAll(filepath.Dir(dir+"/"+name), 0o700))
		require.NoError(t, os.WriteFile(dir+"/"+name, []byte(name), 0o600))
		backdate(t, dir+"/"+name, age)
	}
	run := func() {
		tree := openTree(t, dir+"/{service}/{date}.log", file.WithCompression(), file.WithMaxAge(7*day), file.WithUTC())
		require.NoError(t, tree.Write(t.Context(), []event.Event{{Service: "shop", Time: time.Unix(0, 0)}}))
		require.NoError(t, tree.Close())
	}
	plant("bank/2026-01-01.log", 9*day)
	plant("bank/2026-01-02.log.gz", 8*day)
	plant("bank/2026-01-08.log", 2*day)
	plant("bank/notes.log", 9*day)
	run()
	assert.Equal(t, []string{"bank/2026-01-08.log.gz", "bank/notes.log", "shop/1970-01-01.log"}, filesIn(t, dir))

	plant("bank/2026-01-08.log", 2*day) // made anew by late events
	run()
	assert.Regexp(t, `^bank/2026-01-08-\S+\.log\.gz bank/2026-01-08\.log\.gz bank/notes`, strings.Join(filesIn(t, dir), " "))
}

func TestTreeWithoutDateDeletesOnlyBackups(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"kern.log", "bank-2026-01-01T00-00-00.000000.log"} {
		require.NoError(t, os.WriteFile(dir+"/"+name, nil, 0o600))
		backdate(t, dir+"/"+name, 100*time.Hour)
	}
	tree := openTree(t, dir+"/{service}.log", file.WithMaxAge(time.Hour))
	writeEach(t, tree, 1, 1)
	require.NoError(t, tree.Close())
	assert.Equal(t, []string{"kern.log", "shop.log"}, filesIn(t, dir))
}
