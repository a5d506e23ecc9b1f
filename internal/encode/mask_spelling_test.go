package encode_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/encode"
)

func TestMaskFindsKeysHoweverOtherLoggersSpellThem(t *testing.T) {
	secrets := encode.NewSecrets(encode.DefaultSecrets)
	for _, v := range []event.Value{
		`{"token":"leak"}`, `{ "token" : "leak" }`, "{\"token\"\t:\"leak\"}", `{"toke\u006e":"leak"}`, `{"\u0074oken":"leak"}`,
		`{"a":"b:c \": d","e":[{"API-Key":["leak"]}]}`, `{"db.password":"leak"}`, `{"\"token\"":"leak"}`,
	} {
		assert.NotContains(t, secrets.Mask(v), "leak", v)
	}
	const harmless = `{ "tokens_used" : 3, "note":"the \"token\": none", "":1 }`
	assert.EqualValues(t, harmless, secrets.Mask(harmless))
}
