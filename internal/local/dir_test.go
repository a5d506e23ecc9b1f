package local

import (
	"errors"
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

// openDeep opens a door under a root that is too long for a socket's path.
func openDeep(t *testing.T, root, run string) Door {
	door, err := Open(dirs.Root(filepath.Join(root, strings.Repeat("deep", 20))), run)
	require.NoError(t, err)
	require.NotContains(t, door.path, root)
	return door
}

// abandon leaves a dead program's and a dead listener's socket in dir.
func abandon(t *testing.T, dir string) {
	dead := exec.Command(os.Args[0], "-test.run=^$")
	require.NoError(t, dead.Run())
	for _, suffix := range []string{programSuffix, listenerSuffix} {
		l, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, fmt.Sprint(dead.Process.Pid, "-x", suffix))})
		require.NoError(t, err)
		l.SetUnlinkOnClose(false)
		require.NoError(t, l.Close())
	}
}

func TestTheLastToLeaveRemovesTheDirectory(t *testing.T) {
	root := t.TempDir()
	first, last := openDeep(t, root, "first"), openDeep(t, root, "last")
	abandon(t, filepath.Dir(last.path))

	require.NoError(t, first.Close())
	assert.FileExists(t, last.path)
	require.NoError(t, last.Close())
	assert.NoDirExists(t, filepath.Dir(last.path))
}

func TestAnotherRootsAbandonedDirectoryIsRemoved(t *testing.T) {
	killed, live := openDeep(t, t.TempDir(), "killed"), openDeep(t, t.TempDir(), "live")
	defer live.Close()
	abandon(t, filepath.Dir(killed.path))
	require.NoError(t, errors.Join(killed.UnixListener.Close(), os.Remove(killed.path)))

	require.NoError(t, openDeep(t, t.TempDir(), "other").Close())
	assert.NoDirExists(t, filepath.Dir(killed.path))
	assert.FileExists(t, live.path)
}
