package spool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/shout/shout/internal/trouble"
)

// The bounds on a store's size.
const (
	MinLimit     = 64 << 10
	DefaultLimit = 256 << 20
	// MemoryLimit is the most that is held in memory, with no disk or a failed one.
	MemoryLimit = 8 << 20

	maxSegment   = 1 << 20
	firstSegment = 16 << 10 // a short program needs no more
	maxRecord    = 4 << 20
	diskRetry    = 30 * time.Second
)

// A Store is the space that the spools of one process share: a service's
// directory, and a limit that also counts what its dead processes left there.
// A Store and its spools must be guarded by one lock.
type Store struct {
	dir     string // blank: memory only
	limit   int64
	trouble *trouble.Reporter

	disk, memory int64 // in the segments of open spools
	orphaned     int64 // in the files of dead processes that no spool has open
	failedAt     time.Time
}

// NewStore returns a store in dir, or in memory if dir is blank. It creates no
// file until a record needs one.
func NewStore(dir string, limit int64, reporter *trouble.Reporter) *Store {
	return &Store{dir: dir, limit: max(limit, MinLimit), trouble: reporter}
}

// MaxRecord returns the size of the largest record.
func (st *Store) MaxRecord() int { return int(min(st.limit/4, maxRecord)) }

// Capacity returns the most that the store can hold as things are.
func (st *Store) Capacity() int64 {
	if st.inMemory() {
		return min(st.limit, MemoryLimit)
	}
	return st.limit
}

func (st *Store) segmentSize() int { return pages(int(min(st.limit/16, maxSegment))) }

func pages(size int) int { return (size + 4095) &^ 4095 }

func (st *Store) inMemory() bool { return st.dir == "" || !st.failedAt.IsZero() }

// room returns the bytes that are left, and how many of them are the reserve.
func (st *Store) room() (left, reserve int64) {
	left = st.limit - st.disk - st.memory - st.orphaned
	if st.inMemory() {
		left = min(left, MemoryLimit-st.memory)
	}
	return left, min(st.Capacity()/4, 16*maxSegment)
}

func (st *Store) account(g *segment, sign int64) {
	if g.path == "" {
		st.memory += sign * int64(g.size)
	} else {
		st.disk += sign * int64(g.size)
	}
}

// diskFailed makes the store carry on from memory.
func (st *Store) diskFailed(err error) {
	st.failedAt = time.Now()
	st.tellVolatile(err)
}

func (st *Store) tellVolatile(cause error) {
	st.trouble.Raise("disk", fmt.Errorf("spooling in memory, where a crash would lose what is not yet sent: %w", cause))
}

// create makes a segment for s: on disk if it may, and else in memory.
func (st *Store) create(s *Spool, size int, onDisk bool) (g *segment, err error) {
	if onDisk && st.dir != "" && (st.failedAt.IsZero() || time.Since(st.failedAt) > diskRetry) {
		if g, err = st.createFile(s, size); err == nil {
			st.failedAt = time.Time{}
			st.trouble.Clear("disk", "spooling on disk again")
		} else {
			st.diskFailed(err)
		}
	} else if !st.inMemory() {
		st.tellVolatile(ErrFull)
	}
	if g == nil {
		if g, err = newMemorySegment(size); err != nil {
			return nil, err
		}
	}
	st.account(g, +1)
	return g, nil
}

func (st *Store) createFile(s *Spool, size int) (*segment, error) {
	for tries := 1; s.lock == nil; tries++ {
		err := os.MkdirAll(st.dir, 0o700)
		if err == nil {
			s.lock, err = st.tryLock(s.name)
		}
		// Another process's Close may remove the directory while it is empty.
		if err != nil && (tries == 3 || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
	}
	s.files++
	return newFileSegment(filepath.Join(st.dir, fmt.Sprint(s.name, ".", s.files, segmentSuffix)), size)
}

var errLocked = errors.New("the spool is in use")

func (st *Store) tryLock(name string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(st.dir, name+lockSuffix), flock.SetPermissions(0o600))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, errLocked)
	}
	return lock, nil
}

// removeLock ends a spool that has no segments left, and removes the
// directories of its service and destination if they are now empty.
func (st *Store) removeLock(lock *flock.Flock) {
	_ = lock.Close() // first, or Windows would refuse to remove it
	_ = os.Remove(lock.Path())
	if os.Remove(st.dir) == nil {
		_ = os.Remove(filepath.Dir(st.dir))
	}
}
