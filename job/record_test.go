package job

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sampleID = "0tqx2k1abcdefg2307"

func TestFormatVersion1(t *testing.T) {
	const stored = `{"version":1,"id":"0tqx2k1abcdefg2307","failures":2,"due":1798897000000,"expires":1798898000000,"error":"no\nluck","stack":"main.go:1"}` + "\n" + `{"n":1}`
	want := ticket{sampleID, 2, time.UnixMilli(1798897000000), time.UnixMilli(1798898000000), failure{"no\nluck", "main.go:1"}, []byte(`{"n":1}`)}
	got, err := decodeTicket([]byte(stored))
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Equal(t, stored, string(want.encode()))

	for line, want := range map[string]outcome{
		`{"version":1,"id":"0tqx2k1abcdefg2307","kind":"finished","attempt":1,"took":1500,"result":{"a":1,"result":{}}}`: {
			id: sampleID, kind: Finished, attempt: 1, took: 1500, result: []byte(`{"a":1,"result":{}}`),
		},
		`{"version":1,"id":"0tqx2k1abcdefg2307","kind":"failed","attempt":5,"error":",\"result\":","stack":"s"}`: {
			id: sampleID, kind: Failed, attempt: 5, failure: failure{`,"result":`, "s"},
		},
	} {
		got, err := decodeOutcome(line + "\n")
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, line+"\n", string(want.appendLine(nil)))
	}
}

func TestALaterVersionIsRefused(t *testing.T) {
	_, err := decodeTicket([]byte(`{"version":2,"id":"` + sampleID + `"}` + "\n1"))
	assert.ErrorContains(t, err, "format version 2")
	_, err = decodeOutcome(`{"version":2,"id":"` + sampleID + `"}` + "\n")
	assert.ErrorContains(t, err, "format version 2")
}

func TestIDsAreDistinctAndTellTheirTime(t *testing.T) {
	var source idSource
	seen := map[string]bool{}
	for i := range 1000 {
		id := source.next()
		parts, err := parseID(id)
		require.NoError(t, err)
		require.False(t, seen[id], i)
		require.WithinDuration(t, time.Now(), parts.begun, 2*blockLife)
		seen[id] = true
	}
}

func TestBackoffDoublesUpToTheLongest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		first := time.Duration(random.Int64N(1 << random.IntN(62)))
		p := policy{firstDelay: first, maxDelay: first + time.Duration(random.Int64N(1<<random.IntN(62)))}
		n := 1 + random.IntN(100)
		want := min(math.Ldexp(float64(first), n-1), float64(p.maxDelay))
		require.InDelta(t, 0.9*want, float64(p.backoff(n)), 0.1001*want+1, "%+v after %d", p, n)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(`{"version":1,"id":"`+sampleID+`","failures":-1}`+"\n[1]", "why")
	f.Add(strings.Repeat("[", 2000)+strings.Repeat("]", 2000), "}\n")
	f.Fuzz(func(t *testing.T, data, message string) {
		_, _ = decodeOutcome(data)
		if got, err := decodeTicket([]byte(data)); err == nil {
			require.GreaterOrEqual(t, got.failures, 0)
		}

		got, err := decodeTicket((&ticket{id: sampleID, failure: failure{message: message}, payload: []byte(data)}).encode())
		require.NoError(t, err)
		require.Equal(t, data, string(got.payload))

		if result, err := json.Marshal(json.RawMessage(data)); err == nil && data != "" {
			line := string((&outcome{id: sampleID, kind: Finished, result: result}).appendLine(nil))
			got, err := decodeOutcome(line)
			require.NoError(t, err)
			require.Equal(t, sampleID, outcomeID(line))
			require.Equal(t, result, got.result)
		}
	})
}
