package shipped

import (
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

// identify returns a word for the writing end of a pipe that is the same in
// every process: the id of the one that made it. For any other file it is blank.
func identify(file *os.File) string {
	var maker uint32
	if windows.GetNamedPipeServerProcessId(windows.Handle(file.Fd()), &maker) != nil {
		return ""
	}
	return fmt.Sprint(maker)
}
