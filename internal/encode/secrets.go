package encode

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shout/shout/event"
)

// masked replaces the value of a secret.
const masked = `"[REDACTED]"`

// space is what may stand between the tokens of a value.
const space = " \t\r"

// DefaultSecrets are the keys that plainly name a secret.
var DefaultSecrets = []string{
	"password", "passwd", "passphrase", "secret", "secret_key", "client_secret", "api_secret",
	"authorization", "proxy_authorization", "cookie", "cookies", "set_cookie", "credentials",
	"api_key", "x_api_key", "private_key", "secret_access_key", "aws_secret_access_key",
	"token", "access_token", "refresh_token", "id_token", "auth_token", "api_token", "bearer_token",
	"session_token", "csrf_token", "x_auth_token", "x_csrf_token", "x_amz_security_token",
	"db_password", "new_password", "old_password",
}

// Secrets are the keys whose values are masked. A key is one if its letters
// and digits, in any case, are those of a listed name; or if that is true of
// its part after a last dot. A nil *Secrets has none.
type Secrets struct {
	names map[string]bool
	// endings rules most keys out by their last two letters.
	endings [26]uint32
}

// NewSecrets returns the Secrets with these names.
func NewSecrets(names []string) *Secrets {
	s := &Secrets{names: make(map[string]bool)}
	for _, name := range names {
		folded := appendFolded(nil, name)
		if len(folded) == 0 {
			continue
		}
		s.names[string(folded)] = true
		if n := len(folded); n >= 2 && folded[n-2]-'a' < 26 && folded[n-1]-'a' < 26 {
			s.endings[folded[n-2]-'a'] |= 1 << (folded[n-1] - 'a')
		}
	}
	if len(s.names) == 0 {
		return nil
	}
	return s
}

func appendFolded(b []byte, key string) []byte {
	for _, r := range key {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			b = utf8.AppendRune(b, unicode.ToLower(r))
		}
	}
	return b
}

// Has reports whether key names a secret.
func (s *Secrets) Has(key string) bool {
	return s != nil && !s.endsUnlikeAny(key) && s.lookUp(key)
}

func (s *Secrets) endsUnlikeAny(key string) bool {
	n := len(key)
	if n < 2 {
		return false
	}
	before, last := key[n-2]|0x20-'a', key[n-1]|0x20-'a'
	return before < 26 && last < 26 && s.endings[before]>>last&1 == 0
}

func (s *Secrets) lookUp(key string) bool {
	var buf [64]byte
	if s.names[string(appendFolded(buf[:0], key))] {
		return true
	}
	dot := strings.LastIndexByte(key, '.')
	return dot >= 0 && s.lookUp(key[dot+1:])
}

// Mask returns v with the value of each secret key replaced, at any depth.
func (s *Secrets) Mask(v event.Value) event.Value {
	if s == nil || !s.mayBeWithin(string(v)) {
		return v
	}
	// One pass from string to string, so that depth costs nothing.
	var b []byte
	uncopied := string(v)
	for rest := uncopied; ; {
		text, after := event.CutValue(rest[max(strings.IndexByte(rest, '"'), 0):])
		if text.Kind() != event.KindString {
			break
		}
		var isKey bool
		if rest, isKey = strings.CutPrefix(strings.TrimLeft(after, space), ":"); isKey && s.Has(text.Text()) {
			rest = strings.TrimLeft(rest, space)
			if secret, after := event.CutValue(rest); secret != "" {
				b = append(append(b, uncopied[:len(uncopied)-len(rest)]...), masked...)
				rest, uncopied = after, after
			}
		}
	}
	if b == nil {
		return v
	}
	return event.Value(append(b, uncopied...))
}

// mayBeWithin is a quick test that looks only at the strings before colons.
func (s *Secrets) mayBeWithin(json string) bool {
	for i := 2; i < len(json); i++ {
		if json[i] != ':' {
			continue
		}
		switch end := i - 1; {
		case json[end] <= ' ': // a key may come before the space
			if strings.HasSuffix(strings.TrimRight(json[:end], space), `"`) {
				return true
			}
		case json[end] == '"' && !s.endsUnlikeAny(json[:end]):
			start := strings.LastIndexByte(json[:end], '"')
			if key := json[start+1 : end]; start < 1 || json[start-1] == '\\' || strings.IndexByte(key, '\\') >= 0 || s.Has(key) {
				return true
			}
		}
	}
	return false
}
