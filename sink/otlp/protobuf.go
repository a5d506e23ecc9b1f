package otlp

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// The field numbers of OTLP 1, each named after its message and field.
const (
	requestResourceLogs   = 1
	resourceLogsResource  = 1
	resourceLogsScopeLogs = 2
	resourceAttributes    = 1
	scopeLogsScope        = 1
	scopeLogsRecords      = 2
	scopeName             = 1

	recordTime         = 1
	recordSeverity     = 2
	recordSeverityText = 3
	recordBody         = 5
	recordAttributes   = 6
	recordTraceID      = 9
	recordSpanID       = 10
	recordObservedTime = 11

	pairKey     = 1
	pairValue   = 2
	valueString = 1
	valueBool   = 2
	valueInt    = 3
	valueDouble = 4
	valueArray  = 5
	valuePairs  = 6
	listItems   = 1

	responsePartialSuccess = 1
	partialRejected        = 1
	partialMessage         = 2
)

// A message is a protobuf message in the making.
type message []byte

func (m *message) varint(field protowire.Number, n uint64) {
	*m = protowire.AppendVarint(protowire.AppendTag(*m, field, protowire.VarintType), n)
}

func (m *message) fixed64(field protowire.Number, n uint64) {
	*m = protowire.AppendFixed64(protowire.AppendTag(*m, field, protowire.Fixed64Type), n)
}

func (m *message) bytes(field protowire.Number, b []byte) {
	*m = protowire.AppendBytes(protowire.AppendTag(*m, field, protowire.BytesType), b)
}

// text mends invalid UTF-8, for which a receiver would refuse the whole request.
func (m *message) text(field protowire.Number, s string) {
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, string(utf8.RuneError))
	}
	*m = protowire.AppendString(protowire.AppendTag(*m, field, protowire.BytesType), s)
}

// nest makes a field of the message that fill appends.
func (m *message) nest(field protowire.Number, fill func()) {
	*m = append(protowire.AppendTag(*m, field, protowire.BytesType), 0) // one byte holds most lengths
	start := len(*m)
	fill()
	var length [binary.MaxVarintLen64]byte
	if n := binary.PutUvarint(length[:], uint64(len(*m)-start)); n == 1 {
		(*m)[start-1] = length[0]
	} else {
		*m = slices.Replace(*m, start-1, start, length[:n]...)
	}
}

// partialSuccess reads from a response how many records were rejected, and why.
func partialSuccess(response []byte) (rejected uint64, why string) {
	partial, _ := protowire.ConsumeBytes(find(response, responsePartialSuccess, protowire.BytesType))
	rejected, _ = protowire.ConsumeVarint(find(partial, partialRejected, protowire.VarintType))
	why, _ = protowire.ConsumeString(find(partial, partialMessage, protowire.BytesType))
	return rejected, why
}

// find returns a message from the value of a field on, or nil if it has none.
func find(m []byte, field protowire.Number, kind protowire.Type) []byte {
	for {
		number, found, size := protowire.ConsumeField(m)
		if size < 0 {
			return nil
		}
		if number == field && found == kind {
			return m[protowire.SizeTag(field):]
		}
		m = m[size:]
	}
}
