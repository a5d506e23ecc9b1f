package salvage_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/internal/salvage"
)

// The fixture is a spool of format 1, with a record of each kind after one that is released.
const fixture = "k3j4.1.seg1"

// sendSpool returns the subject and body of each message that comes of a segment.
func sendSpool(t *testing.T, change func([]byte) []byte) (messages []string) {
	segment, err := os.ReadFile(filepath.Join("testdata", "v1", fixture))
	require.NoError(t, err)
	s, root := natstest.Run(t), dirs.Root(t.TempDir())
	dir, err := root.State(dirs.Spools, "there", "shop")
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, fixture), change(segment), 0o600))
	nc := natstest.Connect(t, s.URL())
	sub, err := nc.SubscribeSync("shout.>")
	require.NoError(t, err)
	require.NoError(t, nc.Flush())

	result, err := salvage.Send(t.Context(), salvage.Options{Settings: conn.Settings{URL: s.URL(), Prefix: "shout", Dir: root}, Destinations: []string{"there"}})
	require.NoError(t, err)
	require.Equal(t, salvage.Result{Events: 4}, result)
	for range result.Events {
		m, err := sub.NextMsg(natstest.Patience)
		require.NoError(t, err)
		messages = append(messages, m.Subject+" "+strings.TrimSuffix(string(m.Data), "\n"))
	}
	return messages
}

func TestSpoolFormat1StaysReadable(t *testing.T) {
	const origin = `"host":"web-1","pid":4711,"version":1,"run":"k3j4"`
	const other = `shout.info.shop.stdout {"type":"info","level":"INFO","service":"shop","component":"stdout","host":"web-1","pid":99,"version":1,"run":"k3j4"`
	assert.ElementsMatch(t, []string{
		`shout.warn.shop.db {"time":"2027-01-02T13:16:23.315208Z","type":"warn","level":"WARN","service":"shop","component":"db",` +
			origin + `,"message":"slow query","trace_id":"4bf9","fields":{"took":"1.5s"},"seq":2}`,
		`shout.debug.shop._ {"type":"debug","level":"DEBUG+1","service":"shop","component":"",` + origin + `,"message":"no time","seq":3}`,
		other + `,"message":"relayed","seq":4}`,
		other + `,"message":"refused","seq":5}`,
	}, sendSpool(t, bytes.Clone))
}

func TestADamagedOriginCostsOnlyTheHostAndPID(t *testing.T) {
	messages := sendSpool(t, func(segment []byte) []byte { return bytes.Replace(segment, []byte("4711"), []byte("4712"), 1) })
	assert.Contains(t, messages,
		`shout.debug.shop._ {"type":"debug","level":"DEBUG+1","service":"shop","component":"","host":"","pid":0,"version":1,"run":"k3j4","message":"no time","seq":3}`)
}
