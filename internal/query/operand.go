package query

import (
	"cmp"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/shout/shout/event"
)

// A kind is the type of an operand. When two are compared, one that is text is
// first read as the kind of the other.
type kind uint8

const (
	absent kind = iota
	null
	boolean
	integer
	float // or an integer that is too big, whose text is exact
	text
	duration
	instant
	level
	eventType
	array
	object
)

// An operand is a value in an expression. It is passed by value, so that
// evaluation allocates nothing.
type operand struct {
	kind kind
	n    int64  // for a float its bits; for an instant, microseconds
	text string // as the event or the expression spells it; blank if computed
}

func textOperand(s string) operand   { return operand{kind: text, text: s} }
func intOperand(n int64) operand     { return operand{kind: integer, n: n} }
func floatOperand(f float64) operand { return operand{kind: float, n: int64(math.Float64bits(f))} }

func boolOperand(b bool) operand {
	if b {
		return operand{boolean, 1, "true"}
	}
	return operand{boolean, 0, "false"}
}

func operandOf(v event.Value) operand {
	switch v.Kind() {
	case event.KindString:
		return textOperand(v.Text())
	case event.KindNumber:
		return numberOperand(string(v))
	case event.KindBool:
		return boolOperand(v == "true")
	case event.KindNull:
		return operand{kind: null}
	case event.KindArray:
		return operand{kind: array, text: string(v)}
	case event.KindObject:
		return operand{kind: object, text: string(v)}
	}
	return operand{}
}

// numberOperand reads a number that is known to be well formed.
func numberOperand(digits string) operand {
	if isWhole(digits) {
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return operand{integer, n, digits}
		}
	}
	f, _ := strconv.ParseFloat(digits, 64) // out of range is an infinity, which compares rightly
	return operand{float, int64(math.Float64bits(f)), digits}
}

func isWhole(number string) bool {
	for i := range len(number) {
		if c := number[i]; c != '-' && c-'0' > 9 {
			return false
		}
	}
	return number != ""
}

func (o operand) isNumber() bool { return o.kind == integer || o.kind == float }

func (o operand) float() float64 {
	if o.kind == float {
		return math.Float64frombits(uint64(o.n))
	}
	return float64(o.n)
}

// spelling returns the text that contains, matches and the like see.
func (o operand) spelling() string {
	switch {
	case o.text != "":
	case o.kind == integer:
		return strconv.FormatInt(o.n, 10)
	case o.kind == float:
		return strconv.FormatFloat(o.float(), 'g', -1, 64)
	case o.kind == duration:
		return time.Duration(o.n).String()
	case o.kind == instant:
		return time.UnixMicro(o.n).UTC().Format(time.RFC3339Nano)
	case o.kind == level:
		return slog.Level(o.n).String()
	}
	return o.text
}

// as reads a text as another kind, if it can. Anything else stays as it is.
func (o operand) as(k kind) operand {
	if o.kind != text {
		return o
	}
	switch k {
	case integer, float:
		if v := event.Value(o.text); v.Kind() == event.KindNumber && v.Valid() {
			return numberOperand(o.text)
		}
	case boolean:
		if o.text == "true" || o.text == "false" {
			return boolOperand(o.text == "true")
		}
	case duration:
		if d, err := time.ParseDuration(o.text); err == nil {
			return operand{duration, int64(d), o.text}
		}
	case instant:
		if t, ok := parseDate(o.text, time.Local); ok {
			return operand{instant, t.UnixMicro(), o.text}
		}
	case eventType:
		if t, err := event.ParseType(o.text); err == nil {
			return operand{eventType, int64(t), o.text}
		}
	case level:
		var l slog.Level
		if l.UnmarshalText([]byte(o.text)) == nil {
			return operand{level, int64(l), o.text}
		}
		if strings.EqualFold(o.text, event.Fatal.String()) {
			return operand{level, int64(event.LevelFatal), o.text}
		}
	}
	return o
}

// compare orders two operands. It reports false if they have no order.
func compare(a, b operand) (order int, ok bool) {
	a, b = a.as(b.kind), b.as(a.kind)
	switch {
	case a.kind == text && b.kind == text:
		return strings.Compare(a.text, b.text), true
	case a.kind == float && b.isNumber(), b.kind == float && a.isNumber():
		return compareFloats(a, b), true
	case a.kind == array, a.kind == object, a.kind == absent:
		return 0, false
	case a.kind == b.kind, a.kind == level && b.kind == integer, a.kind == integer && b.kind == level:
		return cmp.Compare(a.n, b.n), true
	}
	return 0, false
}

// compareFloats tells apart integers that round to the same float.
func compareFloats(a, b operand) int {
	order := cmp.Compare(a.float(), b.float())
	if order != 0 || math.Abs(a.float()) < 1<<53 {
		return order
	}
	x, y := a.spelling(), b.spelling()
	if !isWhole(x) || !isWhole(y) {
		return 0
	}
	if a.float() < 0 {
		x, y = y, x
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
}

// rank is compare for < and its kin. Two texts that are both numbers,
// durations or times are ordered as such.
func rank(a, b operand) (order int, ok bool) {
	if a.kind == text && b.kind == text {
		for _, k := range [...]kind{integer, duration, instant} {
			if x, y := a.as(k), b.as(k); x.kind != text && y.kind != text {
				return compare(x, y)
			}
		}
	}
	return compare(a, b)
}

func equal(a, b operand) bool {
	order, ok := compare(a, b)
	return ok && order == 0
}

// calculate applies + - * / or % to numbers and durations. The result is absent
// if it has no meaning.
func calculate(operator byte, a, b operand) operand {
	a, b = a.as(integer).as(duration), b.as(integer).as(duration)
	adds := operator == '+' || operator == '-' || operator == '%'
	var result kind
	switch {
	case a.isNumber() && b.isNumber(), a.kind == duration && b.kind == duration && operator == '/':
		result = integer
	case a.kind == duration && b.kind == duration && adds,
		a.kind == duration && b.isNumber() && !adds,
		a.isNumber() && b.kind == duration && operator == '*':
		result = duration
	default:
		return operand{}
	}

	var (
		exact int64
		near  float64
	)
	switch x, y := a.float(), b.float(); operator {
	case '+':
		exact, near = a.n+b.n, x+y
	case '-':
		exact, near = a.n-b.n, x-y
	case '*':
		exact, near = a.n*b.n, x*y
	case '/':
		near = x / y
	case '%':
		if near = math.Mod(x, y); b.n != 0 {
			exact = a.n % b.n
		}
	}
	fits := math.Abs(near) < math.MaxInt64
	switch {
	case math.IsNaN(near) || math.IsInf(near, 0), result == duration && !fits:
		return operand{}
	case a.kind != float && b.kind != float && operator != '/' && fits:
		return operand{kind: result, n: exact}
	case result == duration:
		return operand{kind: duration, n: int64(near)}
	}
	return floatOperand(near)
}
