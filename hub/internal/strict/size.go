package strict

import "github.com/shout/shout/internal/bytesize"

// A Size is a number of bytes, written as 1048576, 500MB or 4GiB.
type Size = bytesize.Size
