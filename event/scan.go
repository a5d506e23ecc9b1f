package event

import (
	"math/bits"
	"strings"
)

// The skip functions take the index where a piece of JSON starts, and return
// the index after it, or -1 if it is malformed. They pass -1 on.

// maxDepth is the deepest nesting that a line may have.
const maxDepth = 1000

const ones, highs = 0x0101010101010101, 0x8080808080808080

// word returns the first eight bytes of s, the first one lowest.
func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// special sets the high bit of the first quote, backslash or control byte in
// w, and perhaps of later bytes.
func special(w uint64) uint64 { return unusual(w) &^ w & highs }

// unusual is special for bytes above 127 too, before the other bits are masked off.
func unusual(w uint64) uint64 { return (w ^ ones*2 - ones*'!') | (w ^ ones*'\\' - ones) } // ^2 swaps the quote and the space

// skipPlain returns the index of the next quote, backslash or control byte,
// or with asciiOnly of the next byte above 127 too; len(s) if there is none.
// It tests eight bytes at a time.
func skipPlain(s string, i int, asciiOnly bool) int {
	var stopAtHigh uint64
	if asciiOnly {
		stopAtHigh = highs
	}
	for i < len(s) && len(s) >= 8 {
		// The last word is read from further back, and filled up with zeros, which stop.
		from := min(i, len(s)-8)
		w := word(s[from:]) >> (8 * (i - from) & 63)
		if stop := special(w) | w&stopAtHigh; stop != 0 {
			return i + bits.TrailingZeros64(stop)/8
		}
		i += 8
	}
	for ; i < len(s); i++ {
		if c := s[i]; c^2 < '!' || c == '\\' || c&byte(stopAtHigh) != 0 {
			break
		}
	}
	return i
}

// at returns s[i], or 0 if there is none.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// skipSpace does not skip a newline, since an event is one line.
func skipSpace(s string, i int) int {
	for c := at(s, i); c <= ' ' && (c == ' ' || c == '\t' || c == '\r'); c = at(s, i) {
		i++
	}
	return i
}

func skipString(s string, i int) int {
	if at(s, i) != '"' {
		return -1
	}
	for i++; i+8 <= len(s); i += 8 {
		if stop := special(word(s[i : i+8])); stop != 0 {
			if i += bits.TrailingZeros64(stop) / 8; s[i] == '"' {
				return i + 1
			}
			break
		}
	}
	return skipStringEnd(s, i)
}

// skipStringEnd is the rare part of skipString: escapes, and the last bytes of s.
func skipStringEnd(s string, i int) int {
	for ; ; i += 2 {
		i = skipPlain(s, i, false)
		if c := at(s, i); c == '"' {
			return i + 1
		} else if c != '\\' {
			return -1
		}
		switch at(s, i+1) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		case 'u':
			if i+6 > len(s) || strings.Trim(s[i+2:i+6], "0123456789abcdefABCDEF") != "" {
				return -1
			}
		default:
			return -1
		}
	}
}

func skipDigits(s string, i int) int {
	if at(s, i)-'0' > 9 {
		return -1
	}
	for i++; at(s, i)-'0' <= 9; i++ {
	}
	return i
}

func skipNumber(s string, i int) int {
	if at(s, i) == '-' {
		i++
	}
	if at(s, i) == '0' {
		i++
	} else {
		i = skipDigits(s, i)
	}
	if at(s, i) == '.' {
		i = skipDigits(s, i+1)
	}
	if at(s, i)|0x20 == 'e' {
		if i++; at(s, i) == '+' || at(s, i) == '-' {
			i++
		}
		i = skipDigits(s, i)
	}
	return i
}

func skipLiteral(s string, i int, literal string) int {
	if !strings.HasPrefix(s[i:], literal) {
		return -1
	}
	return i + len(literal)
}

// skipColon goes from the end of a key to the start of its value.
func skipColon(s string, i int) int {
	if i = skipSpace(s, i); at(s, i) != ':' {
		return -1
	}
	return skipSpace(s, i+1)
}

func skipValue(s string, i, depth int) int {
	switch open := at(s, i); open {
	case '"':
		return skipString(s, i)
	case 't':
		return skipLiteral(s, i, "true")
	case 'f':
		return skipLiteral(s, i, "false")
	case 'n':
		return skipLiteral(s, i, "null")
	case '{', '[':
		closing := open + 2 // true of both pairs in ASCII
		if depth >= maxDepth {
			return -1
		}
		if i = skipSpace(s, i+1); at(s, i) == closing {
			return i + 1
		}
		for {
			if open == '{' {
				if i = skipString(s, i); at(s, i) == ':' && at(s, i+1) > ' ' {
					i++
				} else {
					i = skipColon(s, i)
				}
			}
			if at(s, i) == '"' {
				i = skipString(s, i)
			} else {
				i = skipValue(s, i, depth+1)
			}
			i = skipSpace(s, i)
			if c := at(s, i); c == closing {
				return i + 1
			} else if c != ',' {
				return -1
			}
			i = skipSpace(s, i+1)
		}
	}
	return skipNumber(s, i)
}

// nextItem goes from the end of a member or element to the start of the next.
// If there is none it returns the index of what follows, and false.
func nextItem(s string, i int) (int, bool) {
	if i = skipSpace(s, i); at(s, i) != ',' {
		return i, false
	}
	return skipSpace(s, i+1), true
}
