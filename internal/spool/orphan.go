package spool

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A spool's files are NAME.lock and NAME.N.seg1. The format's version is in
// the name too, where no damage to the contents can change it.
const (
	lockSuffix    = ".lock"
	segmentSuffix = ".seg1"
)

// An Orphan is the spool of a process that has died.
type Orphan struct {
	Name     string
	size     int64
	modified time.Time
	paths    []string
	unknown  string // a file of another version, if it has one
}

// list returns the spools in the directory, live or not.
func (st *Store) list() map[string]*Orphan {
	entries, _ := os.ReadDir(st.dir) // with no directory there are none
	spools := make(map[string]*Orphan)
	for _, entry := range entries {
		info, err := entry.Info()
		name, _, _ := strings.Cut(entry.Name(), ".")
		suffix := filepath.Ext(entry.Name())
		if err != nil || suffix != lockSuffix && !strings.HasPrefix(suffix, ".seg") {
			continue
		}
		o := spools[name]
		if o == nil {
			o = &Orphan{Name: name, modified: info.ModTime()}
			spools[name] = o
		}
		switch path := filepath.Join(st.dir, entry.Name()); suffix {
		case lockSuffix:
			o.modified = info.ModTime()
		case segmentSuffix:
			o.size, o.paths = o.size+info.Size(), append(o.paths, path)
		default:
			o.unknown = path
		}
	}
	return spools
}

// FindOrphans returns the spools that no process holds, oldest first. It
// needs no lock; pass the result to [Store.Count].
func (st *Store) FindOrphans() (orphans []Orphan) {
	if st.dir == "" {
		return nil
	}
	for name, o := range st.list() {
		if o.unknown != "" {
			st.trouble.Raise("version", fmt.Errorf("left %s alone: %w", o.unknown, errVersion))
			continue
		}
		if len(o.paths) == 0 && time.Since(o.modified) < time.Minute {
			continue // its process may be about to lock it
		}
		if lock, err := st.tryLock(name); err == nil {
			_ = lock.Close()
			orphans = append(orphans, *o)
		}
	}
	slices.SortFunc(orphans, func(a, b Orphan) int { return a.modified.Compare(b.modified) })
	return orphans
}

var errVersion = errors.New("a later version of shout wrote this spool")

// Count makes the orphans count against the limit, in place of any before.
func (st *Store) Count(orphans []Orphan) {
	st.orphaned = 0
	for _, o := range orphans {
		st.orphaned += o.size
	}
}

// Open opens an orphan for reading, or returns nil if another process has it.
// It needs no lock; pass the result to [Store.Adopt] before using it.
func (st *Store) Open(o Orphan) *Spool {
	lock, err := st.tryLock(o.Name)
	if err != nil {
		return nil
	}
	s := st.New(o.Name, 0)
	s.lock, s.adopted = lock, true
	firstSeq := make(map[*segment]uint64)
	for _, path := range o.paths {
		info, err := os.Stat(path)
		if err != nil {
			continue // another process has sent it since it was listed
		}
		g := &segment{path: path, size: int(info.Size()), end: int(info.Size())}
		mark := uint64(markFree) // a file this short was never written to
		if g.size > segmentHeader {
			data := g.load()
			if len(data) != g.size || guard(func() { mark = markOf(data) }) != nil {
				// Unreadable now is not unreadable for ever: keep the files.
				g.unmap()
				_ = lock.Close()
				st.trouble.Raise("orphan", fmt.Errorf("left %s alone: %w", path, errFault))
				return nil
			}
		}
		if mark == markFree {
			g.remove()
			continue
		}
		s.released = max(s.released, mark)
		_ = guard(func() { // a fault shows again when the records are read
			if r := new(Record); s.origin == nil && r.parse(g.data[segmentHeader:]) && r.Kind == origin {
				s.origin = r.Seal()
			}
		})
		firstSeq[g] = math.MaxUint64
		g.each(func(r *Record) bool { firstSeq[g] = r.Seq; return false })
		g.unmap()
		s.segments = append(s.segments, g)
	}
	slices.SortFunc(s.segments, func(a, b *segment) int { return cmp.Compare(firstSeq[a], firstSeq[b]) })
	s.cursor.seq = s.released
	return s
}

// Adopt counts an opened orphan as one of the store's spools.
func (st *Store) Adopt(s *Spool) {
	for _, g := range s.segments {
		st.account(g, +1)
	}
}
