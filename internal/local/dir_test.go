package local

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/dirs"
)

func TestTheLastToLeaveRemovesTheDirectory(t *testing.T) {
	root := dirs.Root(filepath.Join(t.TempDir(), strings.Repeat("deep", 20)))
	first, err := Open(root, "first")
	require.NoError(t, err)
	last, err := Open(root, "last")
	require.NoError(t, err)
	dir := filepath.Dir(last.path)
	require.NotContains(t, dir, string(root), "so long a root has its sockets elsewhere")

	dead := exec.Command(os.Args[0], "-test.run=^$")
	require.NoError(t, dead.Run())
	for _, suffix := range []string{programSuffix, listenerSuffix} {
		l, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, fmt.Sprint(dead.Process.Pid, "-x", suffix))})
		require.NoError(t, err)
		l.SetUnlinkOnClose(false)
		require.NoError(t, l.Close())
	}

	require.NoError(t, first.Close())
	assert.FileExists(t, last.path)
	require.NoError(t, last.Close())
	assert.NoDirExists(t, dir)
}
