package spool

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/shout/shout/event"
)

// A Record is one event line, or a whole message of them.
type Record struct {
	Seq     uint64 // rises from one record to the next
	Type    event.Type
	Packed  bool // Data is a message, with a newline for each event
	Subject []byte
	Data    []byte
}

// Events returns how many events the record holds.
func (r *Record) Events() int {
	if r.Packed {
		return bytes.Count(r.Data, []byte{'\n'})
	}
	return 1
}

// isLesser reports whether the record is given up before problems are.
func (r *Record) isLesser() bool { return r.Type < event.Warn }

// The offsets in a record; docs/guarantees.md describes the format.
const (
	atChecksum    = 1 // of all that follows it
	atDataSize    = 5
	atSeq         = 9
	atType        = 17
	atPacked      = 18
	atSubjectSize = 19
	recordHeader  = 21

	// recordStart cannot occur in UTF-8, so the record after a damaged one is
	// quick to find.
	recordStart = 0xFF
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (r *Record) size() int { return recordHeader + len(r.Subject) + len(r.Data) }

// put writes r to b, which has exactly its size.
func (r *Record) put(b []byte) {
	b[0] = recordStart
	binary.LittleEndian.PutUint32(b[atDataSize:], uint32(len(r.Data)))
	binary.LittleEndian.PutUint64(b[atSeq:], r.Seq)
	b[atType], b[atPacked] = byte(r.Type), 0
	if r.Packed {
		b[atPacked] = 1
	}
	binary.LittleEndian.PutUint16(b[atSubjectSize:], uint16(len(r.Subject)))
	copy(b[recordHeader+copy(b[recordHeader:], r.Subject):], r.Data)
	binary.LittleEndian.PutUint32(b[atChecksum:], crc32.Checksum(b[atDataSize:], castagnoli))
}

// parse reads the record that b starts with, and reports whether there is one.
func (r *Record) parse(b []byte) bool {
	if len(b) < recordHeader || b[0] != recordStart {
		return false
	}
	subjectEnd := recordHeader + uint64(binary.LittleEndian.Uint16(b[atSubjectSize:]))
	end := subjectEnd + uint64(binary.LittleEndian.Uint32(b[atDataSize:]))
	if end > uint64(len(b)) || crc32.Checksum(b[atDataSize:end], castagnoli) != binary.LittleEndian.Uint32(b[atChecksum:]) {
		return false
	}
	r.Seq = binary.LittleEndian.Uint64(b[atSeq:])
	r.Type, r.Packed = event.Type(b[atType]), b[atPacked] != 0
	r.Subject, r.Data = b[recordHeader:subjectEnd], b[subjectEnd:end]
	return true
}

// next finds the first sound record at or after b[at], and returns where it
// starts, or len(b).
func (r *Record) next(b []byte, at int) int {
	for at < len(b) && !r.parse(b[at:]) {
		skip := bytes.IndexByte(b[at+1:], recordStart)
		if skip < 0 {
			return len(b)
		}
		at += 1 + skip
	}
	return at
}
