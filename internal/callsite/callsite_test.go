package callsite_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shout/shout/internal/callsite"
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
