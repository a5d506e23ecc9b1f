package debugroutes_test

import (
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/debugroutes/aside"
)

// This fails if a Go release changes the mux.
func TestEveryRouteOfAMuxIsFound(t *testing.T) {
	mux := http.NewServeMux()
	patterns := []string{"/", "/a", "/a/{$}", "/b/{rest...}", "/c", "/d", "/e", "/f", "/g", "/h", "/i/{x}/j", "POST /a", "example.com/a"}
	for _, pattern := range patterns {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	assert.ElementsMatch(t, patterns, slices.Collect(maps.Keys(aside.Find(mux))))
	assert.NotNil(t, aside.Early)
}

// The program's packages are initialised before and after shout's, and their
// patterns conflict with those of net/http/pprof.
func TestAProgramKeepsItsOwnRoutes(t *testing.T) {
	cmd := exec.Command("go", "run", ".")
	cmd.Dir = "testdata/program"
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	assert.Equal(t, "/a/b/issues 200\n/a/b/pulls 200\n/debug/pprof/ 404\n/debug/vars 404\n", string(out))
}
