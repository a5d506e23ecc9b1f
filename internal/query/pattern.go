package query

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits on what one expression or pattern may cost.
const (
	maxLength = 64 << 10
	maxSteps  = 50_000 // the parts of an expression, and the states of its patterns
	maxClues  = 32
)

var (
	errTooLong    = fmt.Errorf("longer than %d bytes", maxLength)
	errTooComplex = fmt.Errorf("too complex: more than %d steps", maxSteps)
)

// A Pattern is a regular expression, with a quick way to rule text out.
type Pattern struct {
	*regexp.Regexp
	steps int
	clues []clue // every match holds one of them; nil if none are known
}

// A clue is literal text.
type clue struct {
	text    string
	anyCase bool // then text is ASCII, in lower case
}

func compilePattern(text string) (*Pattern, error) {
	if len(text) > maxLength {
		return nil, errTooLong
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &Pattern{steps: stepsOf(tree), clues: cluesOf(tree)}
	if p.steps > maxSteps {
		return nil, errTooComplex
	}
	p.Regexp, err = regexp.Compile(text)
	return p, err
}

func stepsOf(tree *syntax.Regexp) int {
	steps := 1
	if tree.Op == syntax.OpLiteral {
		steps = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		steps += stepsOf(sub)
	}
	return steps * max(1, tree.Min, tree.Max)
}

func cluesOf(tree *syntax.Regexp) (clues []clue) {
	switch tree.Op {
	case syntax.OpLiteral:
		text := string(tree.Rune)
		switch {
		case tree.Flags&syntax.FoldCase != 0 && len(text) == len(tree.Rune):
			return []clue{{strings.ToLower(text), true}}
		case tree.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(text, utf8.RuneError): // which matches any bad byte
			return []clue{{text, false}}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return cluesOf(tree.Sub[0])
	case syntax.OpConcat:
		for _, sub := range tree.Sub {
			if other := cluesOf(sub); shortest(other) > shortest(clues) {
				clues = other
			}
		}
	case syntax.OpAlternate:
		for _, sub := range tree.Sub {
			other := cluesOf(sub)
			if clues = append(clues, other...); other == nil || len(clues) > maxClues {
				return nil
			}
		}
	}
	return clues
}

func shortest(clues []clue) int {
	if clues == nil {
		return 0
	}
	return len(slices.MinFunc(clues, func(a, b clue) int { return len(a.text) - len(b.text) }).text)
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pattern) UnmarshalText(text []byte) error {
	compiled, err := compilePattern(string(text))
	if err == nil {
		*p = *compiled
	}
	return err
}

// Finds reports whether the pattern matches a part of text.
func (p *Pattern) Finds(text string) bool { return p.mayBeIn(text) && p.MatchString(text) }

// mayBeIn is false only if no part of text matches.
func (p *Pattern) mayBeIn(text string) bool {
	for _, c := range p.clues {
		if c.anyCase && mayHoldInAnyCase(text, c.text) || !c.anyCase && strings.Contains(text, c.text) {
			return true
		}
	}
	return p.clues == nil
}

// mayHoldInAnyCase is true of all text that is not ASCII, where k and s have a third case.
func mayHoldInAnyCase(text, lower string) bool {
	for i, first := 0, lower[0]|0x20; i < len(text); i++ {
		if c := text[i]; c >= utf8.RuneSelf || c|0x20 == first && hasPrefixInAnyCase(text[i:], lower) {
			return true
		}
	}
	return false
}

func hasPrefixInAnyCase(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
