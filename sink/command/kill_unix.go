//go:build unix

package command

import (
	"os/exec"
	"syscall"
)

// killChildrenToo gives the program a process group, and has cancelling kill all of it.
func killChildrenToo(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
