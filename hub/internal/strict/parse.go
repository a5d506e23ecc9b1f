package strict

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Parse returns the one document in text, which is null if there is none. The
// other functions of this package rely on its checks: no key repeats, and no
// alias holds itself or expands out of proportion.
func Parse(text []byte) (*yaml.Node, error) {
	root := new(yaml.Node)
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return root, checkTags(root)
		}
		if err == nil {
			err = document.Decode(new(any))
		}
		if typeError, ok := errors.AsType[*yaml.TypeError](err); ok {
			return nil, errors.New(strings.Join(typeError.Errors, "; "))
		}
		switch {
		case err != nil:
			return nil, explain(err, text)
		case IsNull(document.Content[0]):
		case IsNull(root):
			root = document.Content[0]
		default:
			return nil, Errorf(&document, "a second document begins: put all settings in one")
		}
	}
}

// pitfalls are the usual causes of syntax errors that the library's words do not name.
var pitfalls = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`(?m)^ *\t+ *[^\s#]`), "is indented with a tab: use spaces"},
	{regexp.MustCompile(`(?m)(^ *|[:-])\x{a0}`), "has a no-break space: type an ordinary one"},
	{regexp.MustCompile("(?m)^\ufeff?```"), "is a Markdown fence: remove it"},
}

// explain adds to a syntax error what may have caused it.
func explain(err error, text []byte) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	for _, p := range pitfalls {
		if at := p.pattern.FindIndex(text); at != nil {
			return fmt.Errorf("%s (line %d %s)", message, 1+bytes.Count(text[:at[0]], []byte("\n")), p.advice)
		}
	}
	return errors.New(message)
}

// checkTags refuses what YAML takes for a tag of the user's own, and would drop.
// It is far more likely an exclusion, or a negation, that lacks its quotes.
func checkTags(node *yaml.Node) error {
	if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		return Errorf(node, "YAML reads %.60s as a tag: put it in quotes", node.Tag)
	}
	for _, child := range node.Content {
		if err := checkTags(child); err != nil {
			return err
		}
	}
	return nil
}

// Canonical returns a text that is the same for nodes that say the same,
// wherever they stand and whatever comments they have.
func Canonical(nodes ...yaml.Node) string {
	var text strings.Builder
	var write func(*yaml.Node)
	write = func(node *yaml.Node) {
		node = resolve(node)
		text.WriteString("(" + node.Tag + strconv.Quote(node.Value))
		for _, child := range node.Content {
			write(child)
		}
		text.WriteString(")")
	}
	for i := range nodes {
		write(&nodes[i])
	}
	return text.String()
}
