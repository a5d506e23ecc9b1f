// Package callsite tells where a log call came from.
package callsite

import (
	"log/slog"
	"net/url"
	"regexp"
	"runtime"
	"strings"
)

// A Site is what a program counter says.
type Site struct {
	Source    slog.Source
	Component string
	// InLog is set for a function of package log, and EndsProgram for those of them
	// that exit or panic.
	InLog, EndsProgram bool
}

var logExit = regexp.MustCompile(`^log\.(\(\*Logger\)\.)?(Fatal|Panic)(f|ln)?$`)

// At describes a return address, as in [slog.Record]. 0 gives the zero Site.
func At(pc uintptr) Site {
	if pc == 0 {
		return Site{}
	}
	frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	inLog := strings.HasPrefix(frame.Function, "log.")
	return Site{
		Source:      slog.Source{Function: frame.Function, File: frame.File, Line: frame.Line},
		Component:   componentOf(frame),
		InLog:       inLog,
		EndsProgram: inLog && logExit.MatchString(frame.Function),
	}
}

var (
	majorVersion = regexp.MustCompile(`^v[0-9]+$`)
	// What follows the name of a function, for code that the compiler splits off.
	generated = regexp.MustCompile(`^((func|gowrap|deferwrap)?[0-9]+(-range[0-9]+)*)?$`)
)

// Component returns the default component for a function's full name: its
// package's name, or in package main its receiver's type if it has one. The
// runtime knows only a package's path, so the name is the last element of
// that, without a version.
func Component(function string) string {
	function = strings.ReplaceAll(function, "[...]", "")
	elements := strings.Split(function, "/")
	pkg, name, _ := strings.Cut(elements[len(elements)-1], ".")
	if len(elements) > 1 && majorVersion.MatchString(pkg) && pkg != "v0" && pkg != "v1" {
		pkg = elements[len(elements)-2]
	}
	if unescaped, err := url.PathUnescape(pkg); err == nil {
		pkg, _, _ = strings.Cut(unescaped, ".") // as in yaml.v3
	}
	if pkg != "main" {
		return pkg
	}
	if _, receiver, ok := strings.Cut(name, "(*"); ok {
		receiver, _, _ = strings.Cut(receiver, ")")
		return receiver
	}
	parts := strings.Split(strings.TrimPrefix(name, "main."), ".")
	if len(parts) > 1 && parts[0] != "init" && !generated.MatchString(parts[1]) {
		return parts[0]
	}
	return pkg
}

// ShortName returns a function's name without the directories of its package.
func ShortName(function string) string { return function[strings.LastIndexByte(function, '/')+1:] }
