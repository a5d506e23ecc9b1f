// Package hubdir is the hub's data directory: its lock, its tokens, and the
// socket through which the same user's commands reach the hub.
//
// Whoever can open the socket can also read the token beside it, so the socket
// asks for none. The commands therefore never send the token, and a server that
// takes over the hub's port learns nothing from them.
package hubdir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"github.com/shout/shout/internal/dirs"
)

// The names of the token files.
const (
	ReadToken  = "token"
	WriteToken = "write-token"
)

const (
	dirName        = "hub"
	minTokenLength = 16
)

// A Dir is a data directory that this process has locked.
type Dir struct {
	path string
	lock *flock.Flock
}

// Open creates the directory if need be, makes it private, and locks it.
func Open(root dirs.Root) (*Dir, error) {
	path, err := root.State(dirName)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data directory: %w", err)
	}
	if err := os.Chmod(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data directory private: %w", err)
	}
	d := &Dir{path, flock.New(filepath.Join(path, "lock"))}
	switch locked, err := d.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot lock the data directory: %w", err)
	case !locked:
		return nil, fmt.Errorf("another hub has locked the data directory %s: stop it, or give this one its own SHOUT_DIR", path)
	}
	return d, nil
}

// Path returns the path of a file in the directory.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

// Close releases the lock.
func (d *Dir) Close() error { return d.lock.Close() }

// Token returns the token in a file, which it creates if it is missing.
func (d *Dir) Token(name string) (string, error) {
	text, err := os.ReadFile(d.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		token := rand.Text()
		return token, atomic.WriteFile(d.Path(name), strings.NewReader(token+"\n"))
	}
	if err != nil {
		return "", err
	}
	token := strings.Trim(string(text), "\ufeff \t\r\n")
	if len(token) < minTokenLength || strings.ContainsFunc(token, needsEscape) {
		return "", fmt.Errorf("%s must hold at least %d of the characters A-Z a-z 0-9 - _ and no others: remove it to get a new token", d.Path(name), minTokenLength)
	}
	return token, nil
}

// needsEscape reports whether r is unfit for a URL's user part or fragment.
func needsEscape(r rune) bool {
	return !strings.ContainsRune("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", r)
}
