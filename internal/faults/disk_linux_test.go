package faults

import (
	"os"
	"syscall"
)

// attributes gives the writer with a full disk mounts that only it sees.
func (d disk) attributes() *syscall.SysProcAttr {
	if d != fullDisk {
		return nil
	}
	return &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
}

func mountSmall(dir string) error { return syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256k") }
