package strict

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// An Error is a mistake on a line.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns a mistake at node.
func Errorf(node *yaml.Node, format string, args ...any) error {
	return &Error{max(node.Line, 1), fmt.Errorf(format, args...)}
}

// At places err at node, unless it is nil or has a place.
func At(node *yaml.Node, err error) error {
	if _, placed := errors.AsType[*Error](err); placed || err == nil {
		return err
	}
	return Errorf(node, "%w", err)
}

// InFile returns the mistakes in err, one on a line, each after the file's name.
func InFile(name string, err error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return fmt.Errorf("%s: %w", name, err)
	}
	var errs []error
	for _, err := range joined.Unwrap() {
		errs = append(errs, InFile(name, err))
	}
	return errors.Join(errs...)
}

// Choose returns the one of names that node spells, whatever its letter case
// and separators. Its error names the nearest; what says what a name is.
func Choose(node *yaml.Node, what string, names []string) (string, error) {
	if len(names) == 0 {
		return "", Errorf(node, "unknown %s %.60q: there are none here", what, node.Value)
	}
	given := fold(node.Value[:min(len(node.Value), 200)])
	distance := func(name string) int { return levenshtein.ComputeDistance(given, fold(name)) }
	nearest := slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) })
	if fold(nearest) == given {
		return nearest, nil
	}
	return "", Errorf(node, "unknown %s %.60q: did you mean %q? (valid: %s)", what, node.Value, nearest, strings.Join(names, ", "))
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }
