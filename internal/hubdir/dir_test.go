package hubdir

import (
	"bufio"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/dirs"
)

func open(t *testing.T, root dirs.Root) *Dir {
	d, err := Open(root)
	require.NoError(t, err)
	t.Cleanup(func() { d.Close() })
	return d
}

func TestLock(t *testing.T) {
	root := dirs.Root(t.TempDir())
	first := open(t, root)
	_, err := Open(root)
	require.ErrorContains(t, err, "another hub has locked")
	require.NoError(t, first.Close())
	open(t, root)
}

func TestToken(t *testing.T) {
	d := open(t, dirs.Root(t.TempDir()))
	made, err := d.Token(ReadToken)
	require.NoError(t, err)
	again, err := d.Token(ReadToken)
	require.NoError(t, err)
	assert.Equal(t, made, again)
	if info, err := os.Stat(d.Path(ReadToken)); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.EqualValues(t, 0o600, info.Mode())
	}

	require.NoError(t, os.WriteFile(d.Path(ReadToken), []byte("\ufeffchosen-by-an-operator\r\n"), 0o600))
	chosen, err := d.Token(ReadToken)
	require.NoError(t, err)
	assert.Equal(t, "chosen-by-an-operator", chosen)

	for _, unfit := range []string{"", "short", "long enough, but with a comma"} {
		require.NoError(t, os.WriteFile(d.Path(ReadToken), []byte(unfit), 0o600))
		_, err = d.Token(ReadToken)
		assert.ErrorContains(t, err, "remove it", unfit)
	}
}

func TestALinkedSocketIsRemovedOnlyIfItIsDead(t *testing.T) {
	short, err := os.MkdirTemp("", "shout")
	require.NoError(t, err)
	defer os.RemoveAll(short)
	other, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(short, "hub.sock")})
	require.NoError(t, err)
	other.SetUnlinkOnClose(false)
	start := func() {
		d := open(t, dirs.Root(t.TempDir()))
		require.NoError(t, os.Symlink(other.Addr().String(), d.Path("hub.sock")))
		l, err := d.Listen()
		require.NoError(t, err)
		require.NoError(t, l.Close())
	}
	start()
	assert.DirExists(t, short)
	require.NoError(t, other.Close())
	start()
	assert.NoDirExists(t, short)
}

func TestViaSocket(t *testing.T) {
	other, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer other.Close()
	for _, depth := range []string{"", strings.Repeat("deep", 40)} {
		root := dirs.Root(filepath.Join(t.TempDir(), depth))
		socket, err := open(t, root).Listen()
		require.NoError(t, err)
		server := &http.Server{Handler: Tunnel(func(address string) (net.Conn, error) {
			if address != "127.0.0.1:1" {
				return nil, errors.New("not mine")
			}
			ours, theirs := net.Pipe()
			go theirs.Write([]byte("INFO\n")) //nolint:errcheck // the read below fails
			return ours, nil
		})}
		go server.Serve(socket) //nolint:errcheck // it ends with Close
		defer server.Close()

		var options nats.Options
		require.NoError(t, ViaSocket(root)(&options))
		c, err := options.CustomDialer.Dial("tcp", "127.0.0.1:1")
		require.NoError(t, err)
		greeting, err := bufio.NewReader(c).ReadString('\n')
		require.NoError(t, errors.Join(err, c.Close()))
		assert.Equal(t, "INFO\n", greeting)

		c, err = options.CustomDialer.Dial("tcp", other.Addr().String())
		require.NoError(t, err)
		assert.Equal(t, other.Addr().String(), c.RemoteAddr().String())
		c.Close()
	}
}

func TestViaSocketLeavesCredentialsInForce(t *testing.T) {
	for _, options := range []nats.Options{{Token: "t"}, {User: "u"}, {Servers: []string{"nats://t@127.0.0.1:1"}}} {
		require.NoError(t, ViaSocket("unused")(&options))
		assert.Nil(t, options.CustomDialer)
	}
}
