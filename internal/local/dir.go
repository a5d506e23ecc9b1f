// Package local lets the programs of one user, and those who listen to them,
// find each other through Unix sockets in a private directory.
//
// A program's socket speaks NATS. A listener's socket takes knocks: a starting
// program writes its own socket's name there, and the listener hangs up once it
// has subscribed. An empty file marks a listener that has fallen behind a
// program, since a full socket has no room to tell it so.
package local

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shout/shout/internal/dirs"
)

const (
	programSuffix  = ".sock"
	listenerSuffix = ".wait"
	behindSuffix   = ".behind"

	// A socket's path may have 103 bytes on macOS, and its name up to 29.
	maxDirLength = 103 - 30
)

// candidates returns the directories for sockets, best first. A program uses
// the first that works.
func candidates(root dirs.Root) []string {
	var paths []string
	private := privateName()
	if root != "" {
		dir, _ := root.State("sockets")
		paths = append(paths, dir)
		private += fmt.Sprintf("-%.6x", sha256.Sum256([]byte(dir)))
	} else if dir := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
		paths = append(paths, filepath.Join(dir, "shout"))
	}
	if runtime.GOOS != "windows" {
		// Not TMPDIR first: it differs between a terminal and a service.
		paths = append(paths, filepath.Join("/tmp", private))
	}
	paths = append(paths, filepath.Join(os.TempDir(), private))
	return slices.Compact(paths)
}

// privateName is the name of this user's directory among temporary files.
// That for a root has a hash added.
func privateName() string { return "shout-" + strconv.Itoa(os.Getuid()) }

// watched returns the directories in which a listener looks. Without a root
// that is all of them, since a program's environment may differ from its own.
func watched(root dirs.Root) ([]string, error) {
	paths := candidates(root)
	if session := "/run/user/" + strconv.Itoa(os.Getuid()); root == "" && os.Getenv("XDG_RUNTIME_DIR") == "" {
		if _, err := os.Stat(session); err == nil {
			paths = append(paths, filepath.Join(session, "shout"))
		}
	}
	var (
		usable []string
		errs   []error
	)
	for _, dir := range paths {
		if err := makePrivate(dir); err != nil {
			errs = append(errs, err)
		} else if usable = append(usable, dir); root != "" {
			break
		}
	}
	if len(usable) == 0 {
		return nil, fmt.Errorf("no directory for local sockets: %w", errors.Join(errs...))
	}
	return usable, nil
}

// makePrivate makes sure that dir is a directory that only this user can enter.
func makePrivate(dir string) error {
	if len(dir) > maxDirLength {
		return fmt.Errorf("%s is too long for a socket's path", dir)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || !isMine(info) {
		return fmt.Errorf("%s is not a directory of this user", dir)
	}
	if info.Mode().Perm() != 0o700 {
		return os.Chmod(dir, 0o700)
	}
	return nil
}

// A socket is a listening socket that removes itself on Close, and its
// directory if no live process has a socket there.
type socket struct {
	*net.UnixListener
	path string
}

// listen binds under another name first, so that a socket that refuses a
// connection is surely stale.
func listen(dir, id, suffix string) (s *socket, err error) {
	path := filepath.Join(dir, strconv.Itoa(os.Getpid())+"-"+id)
	var l *net.UnixListener
	for range 10 { // another process's Close may remove the empty directory
		if err = makePrivate(dir); err == nil {
			l, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	if err := os.Rename(path, path+suffix); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.SetUnlinkOnClose(false)
	return &socket{l, path + suffix}, nil
}

func (s *socket) Close() error {
	_ = os.Remove(s.path)
	removeAbandoned(filepath.Dir(s.path))
	return s.UnixListener.Close()
}

// removeAbandoned removes dir unless a live process has a socket there. If dir
// stands in for a root, it does so for all that do: a root may never be used again.
func removeAbandoned(dir string) {
	suspects := []string{dir}
	if standIn := privateName() + "-"; strings.HasPrefix(filepath.Base(dir), standIn) {
		suspects, _ = filepath.Glob(filepath.Join(filepath.Dir(dir), standIn+strings.Repeat("[0-9a-f]", 12)))
	}
	for _, dir := range suspects {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && isMine(info) {
			clearStale(dir)
			_ = os.Remove(dir) // only if it is empty
		}
	}
}

// A peer is another process's socket.
type peer struct {
	path, id string
	pid      int
}

func peerAt(dir, name, suffix string) (peer, bool) {
	stem, isKind := strings.CutSuffix(name, suffix)
	pidText, id, _ := strings.Cut(stem, "-")
	pid, err := strconv.Atoi(pidText)
	return peer{filepath.Join(dir, name), id, pid}, isKind && err == nil && pid > 0 && name == filepath.Base(name)
}

func peersIn(dir, suffix string) []peer {
	entries, _ := os.ReadDir(dir) // a directory that is gone has no peers
	var peers []peer
	for _, entry := range entries {
		if p, ok := peerAt(dir, entry.Name(), suffix); ok {
			peers = append(peers, p)
		}
	}
	return peers
}

// behindMark returns the path of the file that marks a listener as behind a program.
func (program peer) behindMark(listener int) string {
	return filepath.Join(filepath.Dir(program.path), strconv.Itoa(listener)+"-"+program.id+behindSuffix)
}

// dial connects to the peer, and removes its socket if that is stale.
func (p peer) dial() (net.Conn, error) {
	c, err := net.DialTimeout("unix", p.path, time.Second)
	if errors.Is(err, errRefused) {
		_ = os.Remove(p.path)
	}
	return c, err
}
