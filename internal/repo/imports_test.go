package repo

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module = "github.com/shout/shout"
	root   = "../.."
)

func goList(t *testing.T, args ...string) []string {
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir = root
	out, err := cmd.Output()
	require.NoError(t, err)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

// layer returns the height of a public package, and false for any other.
func layer(path string) (int, bool) {
	rest, ours := strings.CutPrefix(path, module)
	top, _, _ := strings.Cut(strings.TrimPrefix(rest, "/"), "/")
	height, public := map[string]int{"event": 0, "sink": 1, "": 2, "shouttest": 3, "job": 3, "hub": 3, "cmd": 4, "examples": 4}[top]
	return height, ours && public
}

func TestImportsRunOneWay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...") {
		paths := strings.Fields(line)
		own, public := layer(paths[0])
		for _, dep := range paths[1:] {
			if height, ok := layer(dep); ok && public {
				assert.LessOrEqual(t, height, own, "%s depends on %s", paths[0], dep)
			}
			if own == 0 && public {
				assert.NotContains(t, dep, module, "event imports nothing of ours")
			}
		}
	}
}

func TestTheLibraryCompilesFewModules(t *testing.T) {
	modules := func(tags string) []string {
		list := goList(t, "-tags", tags, "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".", "./sink/text", "./sink/file")
		slices.Sort(list)
		return slices.Compact(list)
	}
	client := []string{
		module, "github.com/edsrzf/mmap-go", "github.com/gofrs/flock", "github.com/klauspost/compress", "github.com/lmittmann/tint",
		"github.com/nats-io/nats.go", "github.com/nats-io/nkeys", "github.com/nats-io/nuid",
		"golang.org/x/crypto", "golang.org/x/sys", "golang.org/x/term",
	}
	server := []string{
		"github.com/antithesishq/antithesis-sdk-go", "github.com/google/go-tpm", "github.com/minio/highwayhash",
		"github.com/nats-io/jwt/v2", "github.com/nats-io/nats-server/v2", "golang.org/x/time",
	}
	assert.Subset(t, client, modules("shout_noembed"))
	assert.Subset(t, slices.Concat(client, server), modules(""))
}
