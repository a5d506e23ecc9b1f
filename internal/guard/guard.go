// Package guard runs users' sinks and callbacks, so that their panics are
// contained and their own log calls can be told from the program's.
package guard

import (
	"fmt"
	"reflect"
	"runtime"
	"sync/atomic"
)

var background atomic.Int32

// Call runs an attached sink, and returns its error or its panic as an error.
//
//go:noinline
func Call(f func() error) (err error) {
	defer contain(&err)
	return f()
}

// CallBackground is [Call] for what runs in shout's own goroutines.
//
//go:noinline
func CallBackground(f func() error) (err error) {
	background.Add(1)
	defer background.Add(-1)
	defer contain(&err)
	return f()
}

func contain(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic: %v", p)
	}
}

// Active reports whether any goroutine is in [CallBackground]. It is cheap,
// and saves a call of [InBackground].
func Active() bool { return background.Load() > 0 }

// InCall reports whether this goroutine is in [Call]. It walks the stack.
func InCall() bool { return inside(reflect.ValueOf(Call).Pointer()) }

// InBackground reports whether this goroutine is in [CallBackground].
// It walks the stack.
func InBackground() bool { return inside(reflect.ValueOf(CallBackground).Pointer()) }

func inside(entry uintptr) bool {
	const size = 2048 // more than the machine code of either function
	var pcs [64]uintptr
	for skip := 3; ; skip += len(pcs) {
		n := runtime.Callers(skip, pcs[:])
		for _, pc := range pcs[:n] {
			if pc-entry < size && runtime.FuncForPC(pc-1).Entry() == entry {
				return true
			}
		}
		if n < len(pcs) {
			return false
		}
	}
}
