package event_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
)

func TestADecoderReadsTimesAsDecodeDoes(t *testing.T) {
	const line = `{"time":"2027-01-02T13:16:23.315208Z","message":""}`
	var decoder event.Decoder
	for i := range len(line) {
		for _, c := range []string{"0", "1", "6", "9", " ", ".", ",", `"`, "}", "Z", "-"} {
			changed := line[:i] + c + line[i+1:]
			want, wantErr := event.Decode(changed)
			var got event.Event
			require.Equal(t, wantErr, decoder.Decode(changed, &got), changed)
			require.Equal(t, want, got, changed)
		}
	}
}

func TestGetFindsOnlyWholeKeysOfItsOwnLevel(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	keys := []string{"a", "ab", "ba", "", ",", ":", `,"a`, `a":`, `a":1,"b`, "b", `\`, "{"}
	values := []event.Value{`1`, `"a"`, `","`, `":"`, `",\"a\":2"`, `{"x":0,"a":3}`, `["x","a",":"]`, `[{"b":4}]`}
	for range 5000 {
		want, members := map[string]event.Value{}, []event.Member(nil)
		for _, i := range random.Perm(len(keys))[:3] {
			want[keys[i]] = values[random.IntN(len(values))]
			members = append(members, event.Member{Key: keys[i], Value: want[keys[i]]})
		}
		object := event.Object(members...)
		for _, key := range keys {
			got, _ := object.Get(key)
			require.Equal(t, want[key], got, "%q in %s", key, object)
		}
	}
}
