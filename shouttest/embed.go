//go:build !shout_noembed

package shouttest

import (
	"testing"

	"github.com/shout/shout"
)

// standIn adds nothing where a handler has a server of its own.
func standIn(testing.TB) (_ []shout.Option, stop func()) { return nil, func() {} }
