package unpack_test

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/unpack"
)

func text(packed string) (string, error) {
	b, err := io.ReadAll(unpack.NewReader(iotest.OneByteReader(strings.NewReader(packed))))
	return string(b), err
}

func TestEachFormatGivesItsTextOrSaysThatItIsCut(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := io.WriteString(w, "one\n")
	require.NoError(t, err)
	require.NoError(t, w.Close())
	for _, packed := range []string{
		zipped.String(), string(zstd.EncodeTo(nil, []byte("one\n"))),
		"\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x78\x13\xc0\x82\x00\x00\x01\xc1\x00\x00\x10\x02\x01\xa0\x00\x21\x9a\x68\x33\x4d\x0c\xbc\x5d\xc9\x14\xe1\x42\x41\xe0\x4f\x02\x08",
	} {
		got, err := text(packed)
		require.NoError(t, err)
		assert.Equal(t, "one\n", got)
		_, err = text(packed[:len(packed)-3])
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	}
	_, err = text("\xfd7zXZ\x00")
	assert.ErrorContains(t, err, "packed with xz")
}

func TestPlainTextIsLeftAlone(t *testing.T) {
	for _, plain := range []string{"", "B", "PK\n", "(one)\n"} {
		got, err := text(plain)
		require.NoError(t, err)
		assert.Equal(t, plain, got)
	}
}

func TestAShortLineIsNotHeldBack(t *testing.T) {
	r, w := io.Pipe()
	defer r.Close()
	go io.WriteString(w, "P\n") //nolint:errcheck // the read below would hang
	n, err := unpack.NewReader(r).Read(make([]byte, 10))
	require.NoError(t, err)
	assert.Equal(t, 2, n)
}
