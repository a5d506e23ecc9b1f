package wire

import (
	"crypto/rand"
	"strings"
)

// NewRun returns a random id for a run: 60 bits, in 12 characters.
func NewRun() string { return strings.ToLower(rand.Text()[:12]) }
