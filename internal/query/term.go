package query

import (
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/shout/shout/event"
)

// functions take an operand that is there. has, which need not, is a test.
var functions = map[string]func(operand) operand{
	"len":      length,
	"lower":    func(o operand) operand { return textOperand(strings.ToLower(o.spelling())) },
	"upper":    func(o operand) operand { return textOperand(strings.ToUpper(o.spelling())) },
	"duration": func(o operand) operand { return o.as(duration) },
}

func length(o operand) operand {
	var n int64
	switch o.kind {
	case array:
		for range event.Value(o.text).Elements() {
			n++
		}
	case object:
		for range event.Value(o.text).Members() {
			n++
		}
	default:
		n = int64(utf8.RuneCountInString(o.spelling()))
	}
	return intOperand(n)
}

// term compiles a node that stands where a value must. It returns nil only
// after a failure.
func (c *compiler) term(node ast.Node) term {
	if test := c.test(node); test != nil {
		return func(e *event.Event) operand {
			if t := test(e); t != unknown {
				return boolOperand(t == yes)
			}
			return operand{}
		}
	}
	if c.err != nil {
		return nil
	}
	if o, ok := c.literal(node); ok {
		return func(*event.Event) operand { return o }
	}
	if path, ok := dottedName(node); ok {
		return lookup(path)
	}
	switch n := node.(type) {
	case *ast.ChainNode:
		return c.term(n.Node)
	case *ast.MemberNode:
		of, key := c.term(n.Node), c.term(n.Property)
		return func(e *event.Event) operand { return index(of(e), key(e)) }
	case *ast.UnaryNode:
		value, sign := c.term(n.Node), intOperand(1)
		if n.Operator == "-" {
			sign.n = -1
		}
		return func(e *event.Event) operand { return calculate('*', sign, value(e)) }
	case *ast.BinaryNode:
		return c.binaryTerm(n)
	case *ast.BuiltinNode:
		return c.call(n, n.Name, n.Arguments)
	case *ast.CallNode:
		return c.call(n, n.Callee.String(), n.Arguments)
	case *ast.ArrayNode:
		c.fail(n, `a list can only follow "in"`)
	default:
		c.fail(n, "this is not supported in a filter")
	}
	return nil
}

func (c *compiler) literal(node ast.Node) (operand, bool) {
	switch n := node.(type) {
	case *ast.IntegerNode:
		if masked, ok := c.literals[n.Location().From]; ok {
			return masked, true
		}
		return intOperand(int64(n.Value)), true
	case *ast.UnaryNode: // a long integer stays exact when it is negative
		if digits := c.literals[n.Node.Location().From].text; digits != "" && n.Operator == "-" {
			return numberOperand("-" + digits), true
		}
	case *ast.FloatNode:
		return floatOperand(n.Value), true
	case *ast.StringNode:
		return textOperand(n.Value), true
	case *ast.BoolNode:
		return boolOperand(n.Value), true
	case *ast.NilNode:
		return operand{kind: null}, true
	}
	return operand{}, false
}

// dottedName returns a.b.c for that, or for a["b"].c.
func dottedName(node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value, true
	case *ast.MemberNode:
		if key, ok := n.Property.(*ast.StringNode); ok {
			path, ok := dottedName(n.Node)
			return path + "." + key.Value, ok
		}
	}
	return "", false
}

func (c *compiler) binaryTerm(n *ast.BinaryNode) term {
	left, right := c.term(n.Left), c.term(n.Right)
	switch n.Operator {
	case "??":
		return func(e *event.Event) operand {
			if o := left(e); o.kind > null {
				return o
			}
			return right(e)
		}
	case "+", "-", "*", "/", "%":
		_, afterName := dottedName(n.Left)
		_, beforeName := dottedName(n.Right)
		if at := n.Location().From; n.Operator == "-" && afterName && beforeName && c.source[at-1] != ' ' && c.source[at+1] != ' ' {
			c.fail(n, `for a name with a hyphen write fields["a-b"], for text "a-b", and to subtract a - b`)
		}
		operator := n.Operator[0]
		return func(e *event.Event) operand { return calculate(operator, left(e), right(e)) }
	case "..":
		c.fail(n, `a range can only follow "in"`)
	default:
		c.fail(n, "%s is not supported in a filter", n.Operator)
	}
	return nil
}

func (c *compiler) call(at ast.Node, name string, arguments []ast.Node) term {
	function := functions[name]
	if function == nil {
		c.fail(at, "unknown function %s: use has, len, lower, upper or duration", name)
	}
	value := c.argument(at, name, arguments)
	return func(e *event.Event) operand {
		if o := value(e); o.kind != absent {
			return function(o)
		}
		return operand{}
	}
}

func (c *compiler) argument(at ast.Node, function string, arguments []ast.Node) term {
	if len(arguments) != 1 {
		c.fail(at, "%s takes one argument", function)
		return nil
	}
	if _, quoted := arguments[0].(*ast.StringNode); quoted && function == "has" {
		c.fail(arguments[0], "has takes a name without quotes")
	}
	return c.term(arguments[0])
}
