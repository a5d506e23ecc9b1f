//go:build !unix

package file

import "os"

// Windows needs no locks here: a file that is open can be neither renamed nor deleted.

const openFlags = 0

func tryLock(*os.File, lockKind) bool { return true }

func isDeleted(*os.File) bool { return false }

func allowMove(file *os.File) { file.Close() }
