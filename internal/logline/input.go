package logline

import (
	"io"
	"strings"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Chunks grow while the source fills them, so a quiet one costs little.
const (
	minChunk = 2 << 10
	maxChunk = 32 << 10
)

// An input holds the text that was read from a source and is not used up.
// It reads into chunks that are only ever appended to, so events can point
// into them and no line is copied.
type input struct {
	source io.Reader
	text   string // the end of chunk
	err    error  // of the source; nothing follows text

	chunk    []byte
	lastRead int
	sniffed  bool
}

// fill reads from the source once.
func (in *input) fill() {
	if cap(in.chunk)-len(in.chunk) <= in.lastRead/2 {
		size := max(min(4*in.lastRead, maxChunk), minChunk, 2*len(in.text))
		in.chunk = append(make([]byte, 0, size), in.text...)
	}
	in.lastRead, in.err = in.source.Read(in.chunk[len(in.chunk):cap(in.chunk)])
	in.chunk = in.chunk[:len(in.chunk)+in.lastRead]
	unused := in.chunk[len(in.chunk)-in.lastRead-len(in.text):]
	in.text = unsafe.String(unsafe.SliceData(unused), len(unused))
	if !in.sniffed && in.text != "" {
		in.sniff()
	}
}

// sniff has the source decoded if it may start with a byte order mark.
func (in *input) sniff() {
	in.sniffed = true
	if first := in.text[0]; first == 0xff || first == 0xfe || first == byteOrderMark[0] {
		whole := io.Reader(strings.NewReader(in.text))
		if in.err == nil {
			whole = io.MultiReader(whole, in.source)
		} else {
			whole = io.MultiReader(whole, failedReader{in.err})
		}
		in.source, in.text, in.err = transform.NewReader(whole, unicode.BOMOverride(transform.Nop)), "", nil
	}
}

type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, f.err }
