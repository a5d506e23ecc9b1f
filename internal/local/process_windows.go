package local

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

const errRefused = windows.WSAECONNREFUSED

// isMine trusts the access list that the user's own directories hand down.
func isMine(fs.FileInfo) bool { return true }

func exists(pid int) bool {
	p, err := os.FindProcess(pid)
	if err == nil {
		_ = p.Release()
	}
	return err == nil
}
