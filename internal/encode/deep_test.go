package encode_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
)

func buried(inner string) event.Value {
	return event.Value(strings.Repeat(`{"a":[`, 450) + inner + strings.Repeat(`]}`, 450))
}

func TestMaskChangesOnlyTheSecretsAtAnyDepth(t *testing.T) {
	secrets := encode.NewSecrets(encode.DefaultSecrets)
	assert.Equal(t,
		buried(`"token",{"note":"\"token\":1","token" : "[REDACTED]","n":["token",2],"secret":"[REDACTED]"},3`),
		secrets.Mask(buried(`"token",{"note":"\"token\":1","token" : {"secret":"}"},"n":["token",2],"secret":7},3`)))
}

func TestShortenCutsDeepValuesAsText(t *testing.T) {
	e := event.Event{Type: event.Info, Service: "s", Fields: buried(`"` + strings.Repeat("é", 1<<16) + `"`)}
	encode.Shorten(&e, 1<<16)
	assert.InDelta(t, 1<<16-512, len(e.AppendJSON(nil)), 511)
	assert.True(t, e.Fields.Valid())
	assert.Contains(t, e.Fields, `{"a":["{\"a\":[`)
}

func BenchmarkDeep(b *testing.B) {
	fields := buried(`"` + strings.Repeat("x", 2<<20) + `",{"token":1}`)
	secrets := encode.NewSecrets(encode.DefaultSecrets)
	b.Run("Mask", func(b *testing.B) {
		for b.Loop() {
			secrets.Mask(fields)
		}
	})
	b.Run("Shorten", func(b *testing.B) {
		for b.Loop() {
			encode.Shorten(&event.Event{Fields: fields}, 1<<20)
		}
	})
}
