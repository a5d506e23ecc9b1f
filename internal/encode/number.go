package encode

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// AppendUint is [strconv.AppendUint] in base 10, about three times as fast for
// the numbers that logs are full of. It makes eight digits at once, in a word.
func AppendUint(b []byte, n uint64) []byte {
	if n >= 1e8 {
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
