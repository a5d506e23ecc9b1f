package hubdir

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/shout/shout/internal/dirs"
)

const (
	socketName    = "hub.sock"
	maxSocketPath = 103 // on macOS; other systems allow a little more
)

// Listen opens the socket. If its path is too long for one, the socket lies in
// a private temporary directory, and the path is a link to it.
func (d *Dir) Listen() (net.Listener, error) {
	path := d.Path(socketName)
	removeStale(path)
	if len(path) <= maxSocketPath {
		return net.Listen("unix", path)
	}
	short, err := os.MkdirTemp("", "shout")
	if err != nil {
		return nil, err
	}
	l, err := net.Listen("unix", filepath.Join(short, socketName))
	if err != nil {
		return nil, errors.Join(err, os.Remove(short))
	}
	linked := linkedListener{l, path, short}
	if err := os.Symlink(l.Addr().String(), path); err != nil {
		return nil, errors.Join(err, linked.Close())
	}
	return linked, nil
}

// removeStale removes the socket of a killed hub, and what it links to.
func removeStale(path string) {
	if target, err := os.Readlink(path); err == nil {
		if c, err := net.Dial("unix", target); err == nil { // the link was copied from a running hub's directory
			c.Close()
		} else if info, err := os.Lstat(target); err == nil && info.Mode().Type() == fs.ModeSocket {
			_ = os.Remove(target)
			_ = os.Remove(filepath.Dir(target))
		}
	}
	_ = os.Remove(path)
}

type linkedListener struct {
	net.Listener
	link, dir string
}

func (l linkedListener) Close() error {
	return errors.Join(l.Listener.Close(), os.Remove(l.link), os.Remove(l.dir))
}

// Dial connects to the socket of the hub that runs under root. It speaks HTTP.
func Dial(ctx context.Context, root dirs.Root) (net.Conn, error) {
	path, err := root.State(dirName, socketName)
	if err != nil {
		return nil, err
	}
	if target, err := os.Readlink(path); err == nil {
		path = target
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
