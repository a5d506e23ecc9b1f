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

// Call runs f and returns its error, or its panic as an error.
// While f runs, [Inside] is true in its goroutine.
//
//go:noinline
func Call(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return f()
}

// CallBackground is [Call] for shout's own goroutines: it also makes [Active]
// true while f runs.
func CallBackground(f func() error) error {
	background.Add(1)
	defer background.Add(-1)
	return Call(f)
}

// Active reports whether any goroutine is in [CallBackground]. It is cheap,
// and saves a call of [Inside].
func Active() bool { return background.Load() > 0 }

var callEntry = reflect.ValueOf(Call).Pointer()

// Inside reports whether this goroutine is in [Call]. It walks the stack.
func Inside() bool {
	const callSize = 1024 // more than the machine code of Call
	var pcs [64]uintptr
	for skip := 2; ; skip += len(pcs) {
		n := runtime.Callers(skip, pcs[:])
		for _, pc := range pcs[:n] {
			if pc-callEntry < callSize && runtime.FuncForPC(pc-1).Entry() == callEntry {
				return true
			}
		}
		if n < len(pcs) {
			return false
		}
	}
}
