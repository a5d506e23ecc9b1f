// Package bytesize reads sizes in settings.
package bytesize

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// A Size is a number of bytes, written as 1048576, 500MB or 4GiB.
type Size int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	// The library would read 1,5GB as 15GB.
	if err != nil || n > math.MaxInt64 || strings.Contains(string(text), ",") {
		return fmt.Errorf("want a size such as 500MB or 1.5GiB, not %.60q", text)
	}
	*s = Size(n)
	return nil
}
