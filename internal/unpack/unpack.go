// Package unpack reads text that may be compressed.
package unpack

import (
	"bufio"
	"compress/bzip2"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is what zstd's own command unpacks without a flag.
const maxWindow = 128 << 20

// A Format is a kind of compressed file.
type Format string

// The formats that [NewReader] reads.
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
func FormatOf(in *bufio.Reader) Format {
	for _, s := range signatures {
		for n := 1; ; n++ {
			if head, err := in.Peek(n); err != nil || string(head) != s.start[:n] {
				break
			} else if n == len(s.start) {
				return s.format
			}
		}
	}
	return Plain
}

// NewReader returns the text in source. It reads nothing before its first Read.
func NewReader(source io.Reader) io.Reader { return &reader{source: source} }

type reader struct {
	source, text io.Reader
	err          error
}

func (r *reader) Read(p []byte) (int, error) {
	if r.text == nil && r.err == nil {
		r.text, r.err = open(bufio.NewReader(r.source))
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.text.Read(p)
}

func open(in *bufio.Reader) (io.Reader, error) {
	if _, err := in.Peek(1); err != nil {
		return nil, err
	}
	switch format := FormatOf(in); format {
	case Plain:
		return in, nil
	case Gzip:
		return gzip.NewReader(in)
	case Zstd: // with one decoder it starts no goroutine, and needs no Close
		return zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	case Bzip2:
		return bzip2.NewReader(in), nil
	default:
		return nil, fmt.Errorf("it is packed with %s, and only gzip, zstd and bzip2 are unpacked", format)
	}
}
