package query

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// A compiler turns the tree that expr's parser makes into functions of an
// event. expr's own machine is not used: it needs an event as maps, rounds big
// integers, has loops, and fails where a field is missing.
type compiler struct {
	source   []rune
	literals map[int]operand // those that expr cannot read, by position
	steps    int
	err      *file.Error // the first
}

func compile(source string) (condition, error) {
	if len(source) > maxLength {
		return nil, errTooLong
	}
	c := &compiler{source: []rune(source), literals: make(map[int]operand)}
	source = string(c.source)

	var where condition
	tree, err := parser.Parse(c.maskLiterals(source))
	var syntax *file.Error
	switch {
	case errors.As(err, &syntax):
		c.failAt(syntax.From, "%s", c.explain(syntax))
	case err != nil:
		return nil, err
	default:
		where = c.condition(tree.Node)
	}
	if c.err != nil {
		return nil, c.err.Bind(file.NewSource(source))
	}
	return where, nil
}

// words finds strings and names, only to pass over them, then durations and numbers.
var words = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" +
	`|[\pL_$][\pL\pN_$]*|((?:\d+(?:\.\d+)?(?:ns|us|µs|μs|ms|[smhdw]))+\b)|\d+(?:\.\d+)?\w*`)

// maskLiterals notes each duration and long integer, and writes as many zeros
// in its place, so that positions stay as they are.
func (c *compiler) maskLiterals(source string) string {
	var masked strings.Builder
	done, position := 0, 0
	for _, at := range words.FindAllStringSubmatchIndex(source, -1) {
		word := source[at[0]:at[1]]
		isDuration := at[2] >= 0
		if !isDuration && (len(word) < 10 || !isWhole(word)) {
			continue
		}
		position += utf8.RuneCountInString(source[done:at[0]])
		if !isDuration {
			c.literals[position] = numberOperand(word)
		} else if d, err := ParseDuration(word); err == nil {
			c.literals[position] = operand{kind: duration, n: int64(d)}
		} else {
			c.failAt(position, "%s is too long a duration", word)
		}
		width := utf8.RuneCountInString(word)
		masked.WriteString(source[done:at[0]] + strings.Repeat("0", width))
		done, position = at[1], position+width
	}
	return masked.String() + source[done:]
}

// explain rewords the parser's commonest complaint, which names its own tokens.
func (c *compiler) explain(syntax *file.Error) string {
	if !strings.HasPrefix(syntax.Message, "unexpected token") {
		return syntax.Message
	}
	if strings.HasSuffix(syntax.Message, "EOF") {
		return "the expression ends too soon"
	}
	token := string(c.source[min(syntax.From, len(c.source)):min(syntax.To, len(c.source))])
	hint := map[string]string{"=": "==", "&": "&&", "AND": "&&", "OR": "||"}[token]
	if hint != "" {
		hint = ": use " + hint
	}
	return fmt.Sprintf("unexpected %q%s", token, hint)
}

func (c *compiler) fail(at ast.Node, format string, args ...any) {
	c.failAt(at.Location().From, format, args...)
}

func (c *compiler) failAt(position int, format string, args ...any) {
	if c.err == nil {
		c.err = &file.Error{Location: file.Location{From: position}, Message: fmt.Sprintf(format, args...)}
	}
}

// spend counts steps, and reports whether compiling should go on. The parser's
// own limit is not enough, since in a < b < c it uses the tree of b twice.
func (c *compiler) spend(at ast.Node, steps int) bool {
	if c.steps += steps; c.steps > maxSteps {
		c.fail(at, "%v", errTooComplex)
	}
	return c.err == nil
}
