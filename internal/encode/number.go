package encode

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"time"
)

// AppendUint is [strconv.AppendUint] in base 10, but quicker for the numbers
// that logs are full of. It makes up to eight digits at once, in a word.
func AppendUint(b []byte, n uint64) []byte {
	switch {
	case n < 10:
		return append(b, '0'+byte(n))
	case n < 100:
		return append(b, '0'+byte(n)/10, '0'+byte(n)%10)
	case n < 1000:
		return append(b, '0'+byte(n/100), '0'+byte(n/10%10), '0'+byte(n%10))
	case n >= 1e8:
		return strconv.AppendUint(b, n, 10)
	}
	// Each step splits every lane in two, dividing by way of a reciprocal.
	fours := n/1e4 | n%1e4<<32
	high := fours * 10486 >> 20 & 0x7f_0000_007f
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f_000f_000f_000f
	digits := high | (twos-10*high)<<8

	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	b = binary.LittleEndian.AppendUint64(b, (digits|0x3030_3030_3030_3030)>>(8*zeros))
	return b[:len(b)-zeros]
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
		return append(appendDecimal(b, n/1e3, 1e3+n%1e3), `µs"`...)
	case d < time.Second:
		return append(appendDecimal(b, n/1e6, 1e6+n%1e6), `ms"`...)
	default:
		return append(appendDecimal(b, n/1e9, 1e9+n%1e9), `s"`...)
	}
}

// appendDecimal appends a number with no zeros at its end. fraction has a 1
// before its digits, which keeps their leading zeros and gives way to the point.
func appendDecimal(b []byte, whole, fraction uint64) []byte {
	b = AppendUint(b, whole)
	point := len(b)
	b = AppendUint(b, fraction)
	b[point] = '.'
	end := len(b)
	for b[end-1] == '0' {
		end--
	}
	if end == point+1 {
		end = point
	}
	return b[:end]
}
