package callsite_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shout/shout/internal/callsite"
	"github.com/shout/shout/internal/callsite/testdata/middleware"
)

func TestComponent(t *testing.T) {
	for function, want := range map[string]string{
		"example.com/shop/db.(*Pool).Get":   "db",
		"example.com/shop/v2.Run.func1":     "shop",
		"example.com/api/v1.List":           "v1",
		"gopkg.in/yaml%2ev3.Unmarshal":      "yaml",
		"net/http.(*conn).serve":            "http",
		"example.com/a.Map[...]":            "a",
		"main.main":                         "main",
		"main.main.func1.2":                 "main",
		"main.run.gowrap1":                  "main",
		"main.run-range1":                   "main",
		"main.init.0":                       "main",
		"main.main.run.func1":               "main",
		"main.Greeter.Hello":                "Greeter",
		"main.Greeter.Hello.func1":          "Greeter",
		"main.(*Greeter).Hello":             "Greeter",
		"main.(*List[...]).Push.deferwrap1": "List",
		"":                                  "",
	} {
		assert.Equal(t, want, callsite.Component(function), function)
	}
}

func TestAClosureBelongsToThePackageOfItsSource(t *testing.T) {
	var got []string
	noteCaller := func() {
		var pc [1]uintptr
		runtime.Callers(2, pc[:])
		got = append(got, callsite.At(pc[0]).Component)
	}
	for _, call := range []func(){middleware.Wrap(noteCaller), func() { noteCaller() }} {
		call()
	}
	assert.Equal(t, []string{"middleware", "callsite_test"}, got)
}
