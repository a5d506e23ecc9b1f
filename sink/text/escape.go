package text

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf8"
)

// Escape returns s as one line that is safe to show on a terminal. Control
// characters other than tab, line separators, overrides of the writing
// direction and bytes that are not UTF-8 are spelled out, as in Go: \x1b.
func Escape(s string) string {
	if skipPrintable(s, 0) == len(s) {
		return s
	}
	return string(appendEscaped(nil, s))
}

// appendEscaped appends what [Escape] returns for s.
func appendEscaped(b []byte, s string) []byte {
	start := 0
	for i := skipPrintable(s, 0); i < len(s); i = skipPrintable(s, i) {
		r, size := utf8.DecodeRuneInString(s[i:])
		if r != '\t' && unsafeRune(r, size) {
			b = appendSpelled(append(b, s[start:i]...), s[i:i+size])
			start = i + size
		}
		i += size
	}
	return append(b, s[start:]...)
}

// appendSpelled appends a character as Go writes it between quotes.
func appendSpelled(b []byte, char string) []byte {
	var scratch [16]byte
	quoted := strconv.AppendQuoteToASCII(scratch[:0], char)
	return append(b, quoted[1:len(quoted)-1]...)
}

// unsafeRune reports whether a decoded character can act on a terminal, break
// a line or reorder the text after it.
func unsafeRune(r rune, size int) bool {
	return r < ' ' || 0x7f <= r && r <= 0x9f ||
		0x2028 <= r && r <= 0x202e || 0x2066 <= r && r <= 0x2069 ||
		r == utf8.RuneError && size == 1
}

// unprintable sets the top bit of the first byte of w that is not printable
// ASCII, and of none before it. It returns 0 if there is none.
func unprintable(w uint64) uint64 { return (w | (w - ones*' ') | (w + ones)) & highs }

const ones, highs = 0x0101010101010101, 0x8080808080808080

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// skipPrintable returns the index, from i on, of the first byte that is not
// printable ASCII, or len(s).
func skipPrintable[T string | []byte](s T, i int) int {
	for ; i+32 <= len(s); i += 32 {
		block := []byte(s[i : i+32])
		if unprintable(word(block))|unprintable(word(block[8:]))|unprintable(word(block[16:]))|unprintable(word(block[24:])) != 0 {
			break
		}
	}
	for ; i+8 <= len(s); i += 8 {
		if found := unprintable(word([]byte(s[i : i+8]))); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && ' ' <= s[i] && s[i] < 0x7f {
		i++
	}
	return i
}

// escapeJSON rewrites the JSON in b[start:] to the same value with no
// character that is unsafe on a terminal.
func escapeJSON(b []byte, start int) []byte {
	for i := skipPrintable(b, start); i < len(b); i = skipPrintable(b, i) {
		r, size := utf8.DecodeRune(b[i:])
		if unsafeRune(r, size) {
			return appendEscapedJSON(b[:i], string(b[i:]))
		}
		i += size
	}
	return b
}

func appendEscapedJSON(b []byte, rest string) []byte {
	for _, r := range rest {
		switch {
		case r < ' ': // JSON has these only as space between tokens
			b = append(b, ' ')
		case unsafeRune(r, 0):
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}
