package encode

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"time"
)

// triples holds the three digits of each number below 1000, the first one lowest.
var triples = func() (t [1000]uint32) {
	for n := range uint32(len(t)) {
		t[n] = n/100 | n/10%10<<8 | n%10<<16
	}
	return t
}()

const zeroDigits = 0x3030_3030_3030_3030

// sixDigits returns the digits of n, which is below a million, the first one lowest.
func sixDigits(n uint32) uint64 {
	high := n / 1000
	return uint64(triples[high]) | uint64(triples[n-1000*high])<<24
}

// PutMicros writes n, which is below a million, in six digits.
func PutMicros(b *[6]byte, n uint32) {
	digits := sixDigits(n) | zeroDigits
	binary.LittleEndian.PutUint32(b[:], uint32(digits))
	binary.LittleEndian.PutUint16(b[4:], uint16(digits>>32))
}

// appendWord appends the n lowest bytes of w. It may write over all eight.
func appendWord(b []byte, w uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(b, w)[:len(b)+n]
}

// AppendUint is [strconv.AppendUint] in base 10, but quicker for the numbers
// that logs are full of. It may write over eight bytes beyond its result.
func AppendUint(b []byte, n uint64) []byte {
	switch {
	case n < 1e6:
		digits := sixDigits(uint32(n))
		zeros := bits.TrailingZeros64(digits|1<<40) / 8
		return appendWord(b, (digits|zeroDigits)>>(8*zeros&63), 6-zeros)
	case n < 1e12:
		return appendWord(AppendUint(b, n/1e6), sixDigits(uint32(n%1e6))|zeroDigits, 6)
	}
	return strconv.AppendUint(b, n, 10)
}

func appendInt(b []byte, n int64) []byte {
	if n < 0 {
		return AppendUint(append(b, '-'), -uint64(n))
	}
	return AppendUint(b, uint64(n))
}

// appendDuration appends d.String() in quotes. It writes those under a minute,
// which are the most, without that method's loop for each digit.
func appendDuration(b []byte, d time.Duration) []byte {
	b = append(b, '"')
	switch n := uint64(d); {
	case d < time.Microsecond || d >= time.Minute:
		return append(append(b, d.String()...), '"')
	case d < time.Millisecond:
		return append(appendDecimal(b, n/1e3, n%1e3*1e3), `µs"`...)
	case d < time.Second:
		return append(appendDecimal(b, n/1e6, n%1e6), `ms"`...)
	case n%1e3 == 0:
		return append(appendDecimal(b, n/1e9, n%1e9/1e3), `s"`...)
	default:
		b = appendWord(AppendUint(b, n/1e9), (sixDigits(uint32(n%1e9/1e3))|zeroDigits)<<8|'.', 7)
		nanos := uint64(triples[n%1e3])
		return append(appendWord(b, nanos|zeroDigits, (bits.Len64(nanos)+7)/8), `s"`...)
	}
}

// appendDecimal appends a number of up to six decimals, with no zeros at their end.
func appendDecimal(b []byte, whole, millionths uint64) []byte {
	decimals := sixDigits(uint32(millionths)) << 8 // after room for the point
	return appendWord(AppendUint(b, whole), decimals|zeroDigits&^0xff|'.', (bits.Len64(decimals)+7)/8)
}
