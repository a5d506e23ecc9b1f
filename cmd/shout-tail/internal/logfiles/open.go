package logfiles

import (
	"os"
	"path/filepath"
	"strings"
)

// Stdin is the name that stands for standard input.
const Stdin = "-"

func open(name string) (*os.File, error) {
	if name == Stdin {
		return os.Stdin, nil
	}
	return os.Open(name)
}

// serviceOf returns the service for a file's lines that name none: "app" for
// /var/log/app.log.2.gz.
func serviceOf(name string) string {
	if name == Stdin {
		return "stdin"
	}
	base := filepath.Base(name)
	if stem, _, _ := strings.Cut(base, "."); stem != "" {
		return stem
	}
	return base
}
