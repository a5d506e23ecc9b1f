//go:build unix

package shipped

import (
	"fmt"
	"os"
	"syscall"
)

// identify returns a word for the writing end of a pipe that is the same in
// every process. For any other file it is blank.
func identify(file *os.File) string {
	info, err := file.Stat()
	if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return ""
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}
