package shipped_test

import (
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/shipped"
	"github.com/shout/shout/sink"
	"github.com/shout/shout/sink/text"
)

func TestMarksComeOutHoweverTheOutputIsCut(t *testing.T) {
	mark := shipped.NewMark()
	m, almost := string(mark), string(mark[:5])
	output := "one\n" + m + "shipped\n" + "tw" + m + "shipped too\n" + "o " + almost + "\n" + m + "\n" + almost
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var shown, unshipped []byte
		s := shipped.Splitter{Mark: mark}
		for rest := []byte(output); len(rest) > 0; {
			n := min(1+random.IntN(20), len(rest))
			shown, unshipped = s.Split(rest[:n], shown, unshipped)
			rest = rest[n:]
		}
		shown, unshipped = s.Split(nil, shown, unshipped)
		require.Equal(t, strings.ReplaceAll(output, m, ""), string(shown))
		require.Equal(t, "one\ntwo "+almost+"\n"+almost, string(unshipped))
	}
}

func TestOnlyLinesForThatBusOnThatPipeAreMarked(t *testing.T) {
	mark := shipped.NewMark()
	marks := func(destination string, named bool, seq uint64) int {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		defer r.Close()
		var pipes []*os.File
		if named {
			pipes = append(pipes, w)
		}
		name, value, _ := strings.Cut(mark.Variable("here", pipes...), "=")
		t.Setenv(name, value+" 1:1")
		console := shipped.Console(w, destination, func(w io.Writer) sink.Sink { return text.New(w) })
		require.NoError(t, console.Write(t.Context(), []event.Event{{Seq: seq, Message: "hello"}}))
		w.Close()
		written, err := io.ReadAll(r)
		require.NoError(t, err)
		require.Contains(t, string(written), "hello")
		return strings.Count(string(written), string(mark))
	}
	assert.Equal(t, 1, marks("here", true, 1))
	assert.Zero(t, marks("here", true, 0), "the bus did not take it")
	assert.Zero(t, marks("there", true, 1), "it goes to another bus")
	assert.Zero(t, marks("here", false, 1), "another process reads the pipe")
}
