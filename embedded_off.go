//go:build shout_noembed

package shout

import (
	"errors"

	"github.com/shout/shout/internal/dirs"
)

// KeepDebugRoutes does nothing: without the embedded server, shout leaves
// [net/http.DefaultServeMux] alone.
func KeepDebugRoutes() {}

func (b *bus) embed(dirs.Root) error {
	return errors.New("SHOUT_URL is not set, and the build tag shout_noembed left the embedded server out")
}
