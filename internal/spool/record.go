package spool

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/shout/shout/event"
)

// A Kind says what a record's data and key are.
type Kind uint8

// The kinds of records.
const (
	Entry   Kind = iota // an event of the spool's origin, as package entry writes it
	Line                // an event's line up to where its seq goes, and its subject
	Message             // a message with a newline for each event, and its subject
	origin              // see [Spool.Origin]; it starts a segment, and has no seq
)

// A Record is one event, or a whole message of them.
type Record struct {
	Seq       uint64 // rises from one record to the next
	Type      event.Type
	Kind      Kind
	Data, Key []byte
}

// Events returns how many events the record holds.
func (r *Record) Events() int { return eventsIn(r.Kind, r.Data) }

func eventsIn(kind Kind, data []byte) int {
	if kind == Message {
		return bytes.Count(data, []byte{'\n'})
	}
	return 1
}

// isLesser reports whether events of a type are given up before problems are.
func isLesser(t event.Type) bool { return t < event.Warn }

// The offsets in a record; docs/guarantees.md describes the format.
const (
	atChecksum   = 1
	atSeq        = 5
	atDataSize   = 13 // the CRC covers all from here on
	atKeySize    = 17
	atType       = 21
	atKind       = 22
	recordHeader = 23

	// recordStart cannot occur in UTF-8, so the record after a damaged one is
	// quick to find.
	recordStart = 0xFF
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seqCheck is the seq's part of a checksum. The rest can thus be worked out
// before the seq is known, which is outside the lock that writers share.
func seqCheck(seq uint64) uint32 { return uint32(seq * mixer >> 32) }

const mixer = 0x9E3779B97F4A7C15

// A Sealed record is ready to append, and lacks only its seq.
type Sealed []byte

// Begin starts a record in buf, in place of what it held. Append the data to
// the result, and pass that to [Seal].
func Begin(buf []byte) []byte { return append(buf[:0], make([]byte, recordHeader)...) }

// Seal ends the record in b.
func Seal(b []byte, t event.Type, kind Kind, key []byte) Sealed {
	header := (*[recordHeader]byte)(b)
	header[0], header[atType], header[atKind] = recordStart, byte(t), byte(kind)
	binary.LittleEndian.PutUint32(header[atDataSize:], uint32(len(b)-recordHeader))
	binary.LittleEndian.PutUint32(header[atKeySize:], uint32(len(key)))
	b = append(b, key...)
	binary.LittleEndian.PutUint32(b[atChecksum:], crc32.Checksum(b[atDataSize:], castagnoli))
	return b
}

// Seal returns a copy of the record to append.
func (r *Record) Seal() Sealed {
	return Seal(append(Begin(make([]byte, r.size())), r.Data...), r.Type, r.Kind, r.Key)
}

// Type returns the type of the record's events.
func (r Sealed) Type() event.Type { return event.Type(r[atType]) }

func (r Sealed) events() int {
	return eventsIn(Kind(r[atKind]), r[recordHeader:][:binary.LittleEndian.Uint32(r[atDataSize:])])
}

// put writes r to b, which has room for it.
func (r Sealed) put(b []byte, seq uint64) {
	copy(b, r)
	header := (*[recordHeader]byte)(b)
	binary.LittleEndian.PutUint64(header[atSeq:], seq)
	binary.LittleEndian.PutUint32(header[atChecksum:], binary.LittleEndian.Uint32(r[atChecksum:])^seqCheck(seq))
}

func (r *Record) size() int { return recordHeader + len(r.Data) + len(r.Key) }

// parse reads the record that b starts with, and reports whether there is one.
func (r *Record) parse(b []byte) bool {
	if len(b) < recordHeader || b[0] != recordStart {
		return false
	}
	seq := binary.LittleEndian.Uint64(b[atSeq:])
	dataEnd := recordHeader + uint64(binary.LittleEndian.Uint32(b[atDataSize:]))
	end := dataEnd + uint64(binary.LittleEndian.Uint32(b[atKeySize:]))
	if end > uint64(len(b)) || crc32.Checksum(b[atDataSize:end], castagnoli)^seqCheck(seq) != binary.LittleEndian.Uint32(b[atChecksum:]) {
		return false
	}
	r.Seq, r.Type, r.Kind = seq, event.Type(b[atType]), Kind(b[atKind])
	r.Data, r.Key = b[recordHeader:dataEnd], b[dataEnd:end]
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
