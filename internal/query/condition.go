package query

import (
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/shout/shout/event"
)

// A truth is the outcome of a test. One on a missing field is unknown, and so
// is its negation. In this order, "and" is min and "or" is max.
type truth int8

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// A condition tests an event.
type condition func(*event.Event) truth

// relations are the tests on two operands that are both there.
var relations = map[string]func(a, b operand) truth{
	"==":         func(a, b operand) truth { return truthOf(equal(a, b)) },
	"!=":         func(a, b operand) truth { return truthOf(!equal(a, b)) },
	"<":          ordered(-1, -1),
	"<=":         ordered(-1, 0),
	">=":         ordered(0, 1),
	">":          ordered(1, 1),
	"in":         func(a, b operand) truth { return contains(b, a) },
	"contains":   contains,
	"startsWith": func(a, b operand) truth { return truthOf(strings.HasPrefix(a.spelling(), b.spelling())) },
	"endsWith":   func(a, b operand) truth { return truthOf(strings.HasSuffix(a.spelling(), b.spelling())) },
}

func ordered(lowest, highest int) func(a, b operand) truth {
	return func(a, b operand) truth {
		order, ok := rank(a, b)
		if !ok {
			return unknown
		}
		return truthOf(lowest <= order && order <= highest)
	}
}

func contains(whole, part operand) truth {
	switch whole.kind {
	case array:
		for element := range event.Value(whole.text).Elements() {
			if equal(operandOf(element), part) {
				return yes
			}
		}
		return no
	case object:
		return truthOf(index(whole, part).kind != absent)
	}
	return truthOf(strings.Contains(whole.spelling(), part.spelling()))
}

// condition compiles a node that stands where a test must. It returns nil only
// after a failure.
func (c *compiler) condition(node ast.Node) condition {
	if test := c.test(node); test != nil {
		return test
	}
	value := c.term(node)
	switch n := node.(type) {
	case *ast.IdentifierNode, *ast.MemberNode, *ast.ChainNode, *ast.BoolNode:
	default:
		if binary, ok := n.(*ast.BinaryNode); !ok || binary.Operator != "??" {
			c.fail(node, "this is a value, not a test: compare it with something")
		}
	}
	return func(e *event.Event) truth {
		switch o := value(e).as(boolean); o.kind {
		case absent:
			return unknown
		case boolean, null:
			return truthOf(o.n != 0)
		}
		return yes
	}
}

// test compiles a node whose result is a truth. For any other it returns nil.
func (c *compiler) test(node ast.Node) condition {
	if !c.spend(node, 1) {
		return nil
	}
	switch n := node.(type) {
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			inner := c.condition(n.Node)
			return func(e *event.Event) truth { return -inner(e) }
		}
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); ok && name.Value == "has" {
			value := c.argument(n, name.Value, n.Arguments)
			return func(e *event.Event) truth { return truthOf(value(e).kind != absent) }
		}
	case *ast.BinaryNode:
		return c.binaryTest(n)
	}
	return nil
}

func (c *compiler) binaryTest(n *ast.BinaryNode) condition {
	switch n.Operator {
	case "&&", "and":
		return shortCircuit(no, c.condition(n.Left), c.condition(n.Right))
	case "||", "or":
		return shortCircuit(yes, c.condition(n.Left), c.condition(n.Right))
	}
	relation := relations[n.Operator]
	if relation == nil && n.Operator != "matches" {
		return nil
	}
	if left, ok := n.Left.(*ast.UnaryNode); ok && left.Operator != "-" && left.Operator != "+" {
		c.fail(left, "%s binds tighter than %s: put the comparison in parentheses", left.Operator, n.Operator)
	}
	left := c.term(n.Left)

	_, withNil := n.Right.(*ast.NilNode)
	if name, ok := n.Right.(*ast.IdentifierNode); ok && name.Value == "null" {
		withNil = true
	}
	if withNil && (n.Operator == "==" || n.Operator == "!=") {
		wanted := n.Operator == "=="
		return func(e *event.Event) truth { return truthOf(left(e).kind <= null == wanted) }
	}

	right := c.rightSide(n, relation)
	return func(e *event.Event) truth {
		a := left(e)
		if a.kind == absent {
			return unknown
		}
		return right(e, a)
	}
}

func shortCircuit(decisive truth, left, right condition) condition {
	return func(e *event.Event) truth {
		a := left(e)
		if a == decisive {
			return a
		}
		return decisive * max(decisive*a, decisive*right(e))
	}
}

// rightSide compiles an operator and what follows it, as a test of what is before it.
func (c *compiler) rightSide(n *ast.BinaryNode, relation func(a, b operand) truth) func(*event.Event, operand) truth {
	if n.Operator == "matches" {
		literal, ok := n.Right.(*ast.StringNode)
		if !ok {
			c.fail(n.Right, "matches needs a pattern in quotes")
			return nil
		}
		pattern, err := compilePattern(literal.Value)
		if err != nil {
			c.fail(literal, "%v", err)
			return nil
		}
		c.spend(literal, pattern.steps)
		return func(_ *event.Event, a operand) truth { return truthOf(pattern.Finds(a.spelling())) }
	}
	if list, ok := n.Right.(*ast.ArrayNode); ok && n.Operator == "in" {
		choices := make([]term, len(list.Nodes))
		for i, choice := range list.Nodes {
			choices[i] = c.term(choice)
		}
		return func(e *event.Event, a operand) truth {
			for _, choice := range choices {
				if equal(a, choice(e)) {
					return yes
				}
			}
			return no
		}
	}
	if span, ok := n.Right.(*ast.BinaryNode); ok && n.Operator == "in" && span.Operator == ".." {
		low, high, upTo := c.term(span.Left), c.term(span.Right), relations["<="]
		return func(e *event.Event, a operand) truth { return min(upTo(low(e), a), upTo(a, high(e))) }
	}
	right := c.term(n.Right)
	return func(e *event.Event, a operand) truth {
		b := right(e)
		if b.kind == absent {
			return unknown
		}
		return relation(a, b)
	}
}
