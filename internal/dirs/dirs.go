// Package dirs says where shout keeps its files.
package dirs

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// A Root is the directory that the user chose for all of shout's files.
// The blank Root stands for the user's own runtime and state directories.
type Root string

// FromEnv returns the Root named by SHOUT_DIR.
func FromEnv() Root { return Root(os.Getenv("SHOUT_DIR")) }

// State returns the path of something that outlives a process: spools, crash
// reports, the hub's data. It creates nothing.
func (r Root) State(elem ...string) (string, error) {
	base, err := r.stateBase()
	if err != nil {
		return "", fmt.Errorf("no state directory (set SHOUT_DIR): %w", err)
	}
	return filepath.Join(append([]string{base}, elem...)...), nil
}

func (r Root) stateBase() (string, error) {
	if r != "" {
		return filepath.Abs(string(r))
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "shout"), nil
	}
	if runtime.GOOS == "windows" {
		dir, err := os.UserCacheDir()
		return filepath.Join(dir, "shout"), err
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "shout"), err
}

// The kinds of things that processes leave. Under each is a directory for each
// destination, and under that one for each service.
const (
	Spools  = "spool"
	Crashes = "crash"
)
