//go:build unix && !linux

package faults

import (
	"errors"
	"syscall"
)

func (disk) attributes() *syscall.SysProcAttr { return nil }

func mountSmall(string) error { return errors.ErrUnsupported }
