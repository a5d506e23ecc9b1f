package repo

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// pages returns the text of each page by its path.
func pages(t *testing.T) map[string]string {
	paths, err := filepath.Glob(root + "/docs/*.md")
	require.NoError(t, err)
	texts := map[string]string{}
	for _, path := range append(paths, root+"/README.md") {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		texts[filepath.Clean(path)] = strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	return texts
}

// A snippet that is no whole file may use these packages and variables.
var (
	givenPackages = strings.Fields(`context errors fmt io log log/slog net/http os os/signal strings sync/atomic testing time
		github.com/nats-io/nats.go github.com/nats-io/nats.go/jetstream`)
	givenVariables = "var (ctx context.Context; h *shout.Handler; nc *nats.Conn; t *testing.T)\n"
)

func TestSnippetsCompile(t *testing.T) {
	header, exports := "package snippet\n", map[string]string{}
	for _, path := range append(goList(t, ".", "./event", "./sink/...", "./shouttest", "./job/...", "./hub"), givenPackages...) {
		if !strings.Contains(path, "/internal/") {
			header += fmt.Sprintf("import %q\n", path)
		}
	}
	header += givenVariables
	for _, line := range goList(t, append([]string{"-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./..."}, givenPackages...)...) {
		path, file, _ := strings.Cut(line, " ")
		exports[path] = file
	}
	files := token.NewFileSet()
	imports := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })

	check := func(source string) (faults []string) {
		file, err := parser.ParseFile(files, "snippet.go", source, 0)
		if err != nil {
			return []string{err.Error()}
		}
		config := types.Config{Importer: imports, Error: func(err error) {
			if !strings.Contains(err.Error(), "not used") {
				faults = append(faults, err.Error())
			}
		}}
		_, _ = config.Check("snippet", files, []*ast.File{file}, nil)
		return faults
	}
	require.NotEmpty(t, check(header+"var _ = shout.NoSuchThing"))

	count := 0
	for path, text := range pages(t) {
		for _, match := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			count++
			code := match[1]
			faults := check(header + "func _() {\n" + code + "}")
			for _, form := range []string{code, header + code, header + "func _() error {\n" + code + "return nil\n}"} {
				if len(check(form)) == 0 {
					faults = nil
				}
			}
			assert.Empty(t, faults, "%s:\n%s", path, code)
		}
	}
	assert.Positive(t, count)
}

func TestLinksLeadSomewhere(t *testing.T) {
	texts := pages(t)
	notInAnchor := regexp.MustCompile(`[^a-z0-9 _-]`)
	anchors := func(text string) (names []string) {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
			names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
		}
		return names
	}
	for path, text := range texts {
		prose := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAllString(text, "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(prose, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, path) && link[2] != "" {
				assert.Contains(t, anchors(texts[target]), link[2], path)
			}
		}
		if name := filepath.Base(path); name != "README.md" {
			assert.Contains(t, texts[filepath.Join(root, "README.md")], "docs/"+name)
		}
	}
}
