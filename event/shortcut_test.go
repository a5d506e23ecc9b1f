package event_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
)

func TestADecoderReadsAsDecodeDoes(t *testing.T) {
	usual := event.Event{Time: time.UnixMicro(1.8e15 + 315208), Run: "r", Seq: 12, Message: "m", TraceID: "4bf9", SpanID: "00f0", Fields: `{"a":1}`}
	line := string(usual.AppendJSON(nil))
	var decoder event.Decoder
	for i := range len(line) {
		for _, c := range []string{"0", "1", "6", "9", " ", ".", ",", `"`, "}", "Z", "-"} {
			changed := line[:i] + c + line[i+1:]
			want, wantErr := event.Decode(changed)
			var got event.Event
			require.Equal(t, wantErr, decoder.Decode(changed, &got), changed)
			require.True(t, wantErr != nil || want == got, changed)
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
