//go:build !windows

package text

import "golang.org/x/term"

func showsColor(fd uintptr) bool { return term.IsTerminal(int(fd)) }
