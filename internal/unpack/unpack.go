// Package unpack reads text that may be compressed.
package unpack

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is what zstd's own command unpacks without a flag.
const maxWindow = 128 << 20

// A Format is a kind of compressed file.
type Format string

// The formats that [Open] reads.
const (
	Plain Format = ""
	Gzip  Format = "gzip"
	Zstd  Format = "zstd"
	Bzip2 Format = "bzip2"
)

var signatures = []struct {
	start  string
	format Format
}{
	{"\x1f\x8b", Gzip}, {"\x28\xb5\x2f\xfd", Zstd}, {"\x50\x2a\x4d\x18", Zstd}, {"BZh", Bzip2}, {"\xfd7zXZ", "xz"}, {"PK\x03\x04", "zip"},
}

// FormatOf tells the format by the first bytes, which it leaves unread. It looks
// at no more than it needs, so as not to wait for a pipe's second line.
func FormatOf(in *bufio.Reader) (Format, error) {
	for _, s := range signatures {
		for n := 1; ; n++ {
			head, err := in.Peek(n)
			if errors.Is(err, io.EOF) {
				return Plain, nil
			} else if err != nil {
				return Plain, err
			} else if string(head) != s.start[:n] {
				break
			} else if n == len(s.start) {
				return s.format, nil
			}
		}
	}
	return Plain, nil
}

// Open returns the text in source, which it reads the first bytes of.
func Open(source io.Reader) (text io.Reader, format Format, err error) {
	in := bufio.NewReader(source)
	switch format, err = FormatOf(in); format {
	case Plain:
		text = in
	case Gzip:
		text, err = gzip.NewReader(in)
	case Zstd: // with one decoder it starts no goroutine, and needs no Close
		text, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	case Bzip2:
		text = bzip2.NewReader(in)
	default:
		err = fmt.Errorf("it is packed with %s, and only gzip, zstd and bzip2 are unpacked: unpack it, and pipe it in", format)
	}
	return text, format, err
}

// NewReader is [Open], but reads nothing before its first Read.
func NewReader(source io.Reader) io.Reader { return &reader{source: source} }

type reader struct {
	source, text io.Reader
	err          error
}

func (r *reader) Read(p []byte) (int, error) {
	if r.text == nil && r.err == nil {
		r.text, _, r.err = Open(r.source)
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.text.Read(p)
}
