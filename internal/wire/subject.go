package wire

import (
	"strings"

	"github.com/shout/shout/event"
)

// SplitSubject returns what the last three tokens of an event subject say.
func SplitSubject(subject string) (t event.Type, service, component string, ok bool) {
	var tokens [3]string
	for i := 2; i >= 0; i-- {
		dot := strings.LastIndexByte(subject, '.')
		if dot < 0 {
			return 0, "", "", false
		}
		subject, tokens[i] = subject[:dot], subject[dot+1:]
	}
	t, err := event.ParseType(tokens[0])
	return t, tokens[1], tokens[2], err == nil
}
