package callsite

import (
	"path"
	"regexp"
	"runtime"
	"strings"
)

// searchLimit is how many functions are tried in search of a package's directory.
const searchLimit = 256

var (
	closure       = regexp.MustCompile(`\.(func|gowrap|deferwrap)[0-9]|-range[0-9]`)
	moduleVersion = regexp.MustCompile(`@v[0-9][^/]*`)
)

// componentOf is [Component] for a frame. When the compiler inlines a function
// that returns a closure, as middleware does, it names the closure after the
// caller's package. Only the file then tells where the closure was written.
func componentOf(frame runtime.Frame) string {
	if dir := path.Dir(frame.File); isClosure(frame.Function) {
		if own, found := packageDir(frame); found && own != dir {
			return Component(moduleVersion.ReplaceAllString(dir, ""))
		}
	}
	return Component(frame.Function)
}

func isClosure(function string) bool { return closure.MatchString(ShortName(function)) }

// packageDir finds the directory of the package in a frame's name. A package's
// functions lie together, so it looks among those before the frame's.
func packageDir(frame runtime.Frame) (dir string, found bool) {
	_, name, _ := strings.Cut(ShortName(frame.Function), ".")
	pkg, entry := strings.TrimSuffix(frame.Function, name), frame.Entry
	for range searchLimit {
		before := runtime.FuncForPC(entry - 1)
		if before == nil {
			break
		}
		entry = before.Entry()
		f := runtime.FuncForPC(entry) // before may be one that is inlined there
		if file, _ := f.FileLine(entry); strings.HasPrefix(f.Name(), pkg) && !isClosure(f.Name()) && path.Ext(file) == ".go" {
			return path.Dir(file), true
		}
	}
	return "", false
}
