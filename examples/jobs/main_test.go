package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryJobFinishes(t *testing.T) {
	t.Setenv("SHOUT_DIR", t.TempDir())
	var out strings.Builder
	require.NoError(t, run(&out))
	assert.Equal(t, len(videos), strings.Count(out.String(), " finished "))
	assert.Regexp(t, `(?s)flaky.mov +failed +the disk hiccuped.*attempt 2.*80 of 80 frames`, out.String())
}
