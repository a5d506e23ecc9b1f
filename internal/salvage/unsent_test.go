package salvage_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/conn"
	"github.com/shout/shout/internal/dirs"
	"github.com/shout/shout/internal/natstest"
	"github.com/shout/shout/internal/salvage"
)

func TestACrashReportCountsAsSentOnlyOnceItIs(t *testing.T) {
	s, root := natstest.New(t), dirs.Root(t.TempDir())
	dir, err := root.State(dirs.Crashes, conn.LocalDestination, "shop")
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "run.crash1"), []byte(`{"service":"shop","message":""}`+"\npanic: boom\n"), 0o600))
	options := salvage.Options{Settings: conn.Settings{URL: s.URL(), Prefix: "shout", Dir: root}, Destinations: []string{conn.LocalDestination}}

	result, err := salvage.Send(t.Context(), options)
	require.Error(t, err)
	assert.Zero(t, result)

	s.Start()
	result, err = salvage.Send(t.Context(), options)
	require.NoError(t, err)
	assert.EqualValues(t, 1, int(result.Events)+result.Crashes, "from the spool, if the first try had moved it there")
}
