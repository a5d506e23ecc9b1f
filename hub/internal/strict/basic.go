package strict

import (
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"strings"
)

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// setBasic stores text in a string, a boolean or a number.
func setBasic(v reflect.Value, text string) error {
	if v.Kind() == reflect.String {
		v.SetString(text)
		return nil
	}
	text = strings.TrimSpace(text)
	if v.Kind() == reflect.Bool {
		b, ok := booleans[strings.ToLower(text)]
		if !ok {
			return fmt.Errorf("want true or false, not %q", text)
		}
		v.SetBool(b)
		return nil
	}
	// Not YAML's own rules, by which 010 is eight and 1.5 fits an integer.
	n, isNumber := new(big.Rat), len(text) < 64 && decimal.MatchString(text)
	if isNumber {
		_, isNumber = n.SetString(strings.ReplaceAll(text, "_", ""))
	}
	switch whole := n.Num(); {
	case !isNumber:
		return fmt.Errorf("want a number such as 1500 or 0.25, not %q", text)
	case v.CanFloat():
		f, _ := n.Float64()
		v.SetFloat(f)
	case n.IsInt() && v.CanInt() && whole.IsInt64() && !v.OverflowInt(whole.Int64()):
		v.SetInt(whole.Int64())
	case n.IsInt() && v.CanUint() && whole.IsUint64() && !v.OverflowUint(whole.Uint64()):
		v.SetUint(whole.Uint64())
	default:
		return fmt.Errorf("%s is out of range, or not a whole number", text)
	}
	return nil
}

var decimal = regexp.MustCompile(`^[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d{1,2})?$`)
