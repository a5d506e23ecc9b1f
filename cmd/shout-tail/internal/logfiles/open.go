package logfiles

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Stdin is the name that stands for standard input.
const Stdin = "-"

// maxWindow is what zstd's own command unpacks without a flag.
const maxWindow = 128 << 20

func open(name string) (*os.File, error) {
	if name == Stdin {
		return os.Stdin, nil
	}
	return os.Open(name)
}

// unpack returns the text in a file, and whether that was compressed, which
// it tells by the first bytes. Closing the text does not close the file.
func unpack(file io.Reader) (text io.ReadCloser, compressed bool, err error) {
	in := bufio.NewReader(file)
	starts := func(magic string) bool {
		for i := range len(magic) { // byte by byte, so as not to wait for a pipe's second line
			if head, err := in.Peek(i + 1); err != nil || head[i] != magic[i] {
				return false
			}
		}
		return true
	}
	if _, err := in.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	switch {
	case starts("\x1f\x8b"):
		text, err = gzip.NewReader(in)
		return text, true, err
	case starts("\x28\xb5\x2f\xfd"), starts("\x50\x2a\x4d\x18"):
		decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, true, err
		}
		return decoder.IOReadCloser(), true, nil
	case starts("BZh"):
		return io.NopCloser(bzip2.NewReader(in)), true, nil
	case starts("\xfd7zXZ"), starts("PK\x03\x04"):
		return nil, true, errors.New("only gzip, zstd and bzip2 are unpacked: pipe it in, and name - as the file")
	}
	return io.NopCloser(in), false, nil
}

// serviceOf returns the service for a file's lines that name none: "app" for
// /var/log/app.log.2.gz.
func serviceOf(name string) string {
	if name == Stdin {
		return "stdin"
	}
	base := filepath.Base(name)
	if stem, _, _ := strings.Cut(base, "."); stem != "" {
		return stem
	}
	return base
}
