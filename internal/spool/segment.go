package spool

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime/debug"

	"github.com/edsrzf/mmap-go"
)

const (
	segmentMagic  = "shout\x00\x00\x01"
	segmentHeader = 16 // the magic, then the mark

	// The mark is the seq up to which records are released, in 48 bits, with
	// 16 bits to check it. One store changes it, so no kill can tear it.
	markBits = 48
	markFree = 1<<markBits - 1 // the segment waits to be used again
)

// errFault is the error of an access to a file that was cut short, or whose
// disk has failed.
var errFault = errors.New("a spool file was truncated or cannot be read")

// guard runs f, which touches mapped files. It returns errFault where the
// program would otherwise die of SIGBUS.
func guard(f func()) (err error) {
	defer endGuard(debug.SetPanicOnFault(true), &err)
	f()
	return nil
}

func endGuard(before bool, err *error) {
	debug.SetPanicOnFault(before)
	if p := recover(); p != nil {
		if _, isFault := p.(interface{ Addr() uintptr }); !isFault {
			panic(p)
		}
		*err = errFault
	}
}

// A segment is a run of records in one mapping.
type segment struct {
	path   string    // blank if it is only in memory
	data   mmap.MMap // nil while a file is not mapped
	size   int
	end    int // of the records; in a dead process's segment, of the file
	broken bool

	events, lesser int    // appended, or 0 if not known
	lastSeq        uint64 // appended or read
	gathers        bool   // it holds what thinning kept
}

func newMemorySegment(size int) (*segment, error) {
	data, err := mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0)
	return &segment{data: data, size: size, end: segmentHeader}, err
}

var zeros [64 << 10]byte

// newFileSegment writes the whole file first, so that a full disk shows as an
// error here and not as a fault later.
func newFileSegment(path string, size int) (*segment, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = f.WriteString(segmentMagic)
	for left := size - len(segmentMagic); left > 0 && err == nil; left -= len(zeros) {
		_, err = f.Write(zeros[:min(left, len(zeros))])
	}
	g := &segment{path: path, size: size, end: segmentHeader}
	if err == nil {
		g.data, err = mmap.MapRegion(f, size, mmap.RDWR, 0, 0)
	}
	if err = errors.Join(err, f.Close()); err != nil {
		g.remove()
		return nil, err
	}
	return g, nil
}

// load maps the file if it is not. One that is gone or shorter gives less data.
func (g *segment) load() []byte {
	if g.data == nil && !g.broken {
		f, err := os.OpenFile(g.path, os.O_RDWR, 0)
		if err == nil {
			g.data, err = mmap.Map(f, mmap.RDWR, 0)
			f.Close()
		}
		g.broken = err != nil || len(g.data) != g.size
	}
	return g.data[:min(g.end, len(g.data))]
}

func (g *segment) unmap() {
	if g.data != nil {
		_ = g.data.Unmap()
		g.data = nil
	}
}

// rest takes a file's pages out of resident memory until the next load.
func (g *segment) rest() {
	if g.path != "" {
		g.unmap()
	}
}

func (g *segment) remove() {
	if g.unmap(); g.path != "" {
		_ = os.Remove(g.path)
	}
}

func (g *segment) fits(r Sealed) bool { return !g.broken && g.end+len(r) <= len(g.data) }

// append adds a record that fits, after the origin if it is the first.
func (g *segment) append(r Sealed, seq uint64, origin Sealed) (err error) {
	defer endGuard(debug.SetPanicOnFault(true), &err)
	at := g.end
	if at == segmentHeader && origin != nil {
		origin.put(g.data[at:], 0)
		at += len(origin)
	}
	r.put(g.data[at:], seq)
	g.end, g.lastSeq = at+len(r), seq
	events := r.events()
	if g.events += events; isLesser(r.Type()) {
		g.lesser += events
	}
	return nil
}

func markCheck(seq uint64) uint64 { return seq * mixer >> markBits }

func (g *segment) setMark(seq uint64) {
	if g.path != "" && len(g.data) >= segmentHeader {
		err := guard(func() { binary.LittleEndian.PutUint64(g.data[len(segmentMagic):], seq|markCheck(seq)<<markBits) })
		g.broken = g.broken || err != nil
	}
}

// markOf returns the mark in a segment's data, or 0 if that is damaged.
func markOf(data []byte) uint64 {
	word := binary.LittleEndian.Uint64(data[len(segmentMagic):])
	if seq := word & markFree; word>>markBits == markCheck(seq) {
		return seq
	}
	return 0
}

// retire marks the segment as holding nothing, and reports whether it can be
// used again.
func (g *segment) retire() bool {
	g.setMark(markFree)
	return !g.broken && g.data != nil
}

// wipe makes a retired segment as new. The writer does it just before use,
// which also brings the memory into its own core's cache.
func (g *segment) wipe() {
	if g.path != "" {
		g.broken = guard(func() { clear(g.data[segmentHeader:g.end]) }) != nil
		g.setMark(0)
	}
	*g = segment{path: g.path, data: g.data, size: g.size, end: segmentHeader, broken: g.broken}
}
