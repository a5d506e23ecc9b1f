//go:build !unix

package command

import "os/exec"

// killChildrenToo does nothing where there are no process groups.
func killChildrenToo(*exec.Cmd) {}
