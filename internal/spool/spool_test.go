package spool

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/event"
	"github.com/shout/shout/internal/trouble"
)

func newStore(dir string, limit int64) *Store {
	return NewStore(dir, limit, trouble.New(func(error) {}))
}

// record returns the record that the tests use for a seq. Every fifth is an error.
func record(seq uint64) *Record {
	r := &Record{Seq: seq, Kind: Line, Key: []byte("shout.info.a.b"), Data: fmt.Appendf(nil, "%0*d\n", 150+seq*7%200, seq)}
	if seq%5 == 0 {
		r.Type = event.Error
	}
	return r
}

func add(s *Spool, seq uint64) error { return s.Append(record(seq).Seal(), seq) }

func fill(t *testing.T, s *Spool, from, to uint64) {
	for seq := from; seq <= to; seq++ {
		require.NoError(t, add(s, seq))
	}
}

// read reads up to n records, and checks that each is whole.
func read(t *testing.T, s *Spool, n int) (seqs []uint64, lost int) {
	for len(seqs) < n && s.HasUnread() {
		stretch := s.Unread()
		stretch.Each(func(r *Record) bool {
			if len(seqs) == n {
				return false
			}
			require.True(t, bytes.Equal(record(r.Seq).Data, r.Data))
			seqs = append(seqs, r.Seq)
			return true
		})
		lost += s.Advance(&stretch)
	}
	return seqs, lost
}

const all = 1 << 30

func span(from, to uint64) (seqs []uint64) {
	for seq := from; seq <= to; seq++ {
		seqs = append(seqs, seq)
	}
	return seqs
}

// die leaves a spool's files as a kill would.
func die(s *Spool) {
	for _, g := range slices.Concat(s.segments, s.free) {
		g.unmap()
	}
	_ = s.lock.Close()
}

func adopt(t *testing.T, dir string) *Spool {
	st := newStore(dir, DefaultLimit)
	orphans := st.FindOrphans()
	require.Len(t, orphans, 1)
	s := st.Open(orphans[0])
	require.NotNil(t, s)
	st.Adopt(s)
	t.Cleanup(func() { s.Close() })
	return s
}

func files(t *testing.T, dir, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	require.NoError(t, err)
	return paths
}

func serviceDir(t *testing.T) string { return filepath.Join(t.TempDir(), "destination", "service") }

func TestAKillLeavesExactlyWhatWasNotReleased(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		dir := serviceDir(t)
		s := newStore(dir, 4<<20).New("run", 0)
		var appended, taken, released uint64
		for range 40 {
			n := r.Uint64N(300) + 1
			fill(t, s, appended+1, appended+n)
			appended += n
			seqs, lost := read(t, s, r.IntN(400))
			require.Equal(t, span(taken+1, taken+uint64(len(seqs))), seqs)
			require.Zero(t, lost)
			taken += uint64(len(seqs))
			released += r.Uint64N(taken - released + 1)
			s.Release(released)
		}
		assert.Empty(t, newStore(dir, 0).FindOrphans(), "a live spool is no orphan")
		die(s)

		orphan := adopt(t, dir)
		seqs, lost := read(t, orphan, all)
		require.Equal(t, span(released+1, appended), seqs)
		require.Zero(t, lost)
		orphan.Release(appended)
		orphan.Close()
		require.NoDirExists(t, dir)
	}
}

func TestDamageCostsOnlyItsRecord(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 100 {
		dir := serviceDir(t)
		s := newStore(dir, DefaultLimit).New("run", 0)
		fill(t, s, 1, 40)
		path, end := s.segments[0].path, s.segments[0].end
		die(s)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		at := r.IntN(end)
		data[at] ^= byte(1 + r.IntN(255))
		require.NoError(t, os.WriteFile(path, data, 0o600))

		seqs, lost := read(t, adopt(t, dir), all)
		want := min(at/segmentHeader, 1)
		require.Equal(t, []int{40 - want, want}, []int{len(seqs), lost}, "byte %d", at)
	}
}

func TestATruncatedFileDoesNotKillTheProgram(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be truncated")
	}
	st := newStore(serviceDir(t), DefaultLimit)
	s := st.New("run", 0)
	defer s.Close()
	fill(t, s, 1, 30)
	require.NoError(t, os.Truncate(s.segments[0].path, 0))
	fill(t, s, 31, 60)
	seqs, lost := read(t, s, all)
	assert.Equal(t, span(31, 60), seqs)
	assert.Equal(t, 30, lost)
	s.Release(60)
	_, err := st.trouble.Stats()
	assert.ErrorIs(t, err, errFault)
}

func TestWithNoDirectoryItCarriesOnInMemory(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	st := newStore(filepath.Join(file, "spool"), DefaultLimit)
	s, seq := st.New("run", 0), uint64(0)
	for add(s, seq+1) == nil {
		seq++
	}
	assert.InDelta(t, MemoryLimit, s.Size(), 2*maxSegment)
	seqs, _ := read(t, s, all)
	assert.Equal(t, span(1, seq), seqs)
	count, _ := st.trouble.Stats()
	assert.EqualValues(t, 1, count)
	assert.EqualValues(t, seq, s.Close())
}

func sizeOnDisk(t *testing.T, dir string) (size int64) {
	for _, path := range files(t, dir, "*") {
		info, err := os.Stat(path)
		require.NoError(t, err)
		size += info.Size()
		if runtime.GOOS != "windows" {
			require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
		}
	}
	return size
}

func TestTheLimitCountsWhatTheDeadLeft(t *testing.T) {
	dir := serviceDir(t)
	for run := range 5 {
		st := newStore(dir, 1<<20)
		st.Count(st.FindOrphans())
		s := st.New(fmt.Sprint("run", run), 0)
		for seq := uint64(1); seq < 2000 && add(s, seq) == nil; seq++ {
		}
		s.Close()
	}
	assert.InDelta(t, 1<<20-50<<10, sizeOnDisk(t, dir), 50<<10)
}

func TestThinningKeepsEveryProblem(t *testing.T) {
	dir := serviceDir(t)
	s := newStore(dir, 1<<20).New("run", 0)
	var (
		seq     uint64
		dropped int
	)
	for seq < 12000 { // over three times the limit
		if add(s, seq+1) == nil {
			seq++
			continue
		}
		n := s.Thin()
		require.Positive(t, n)
		require.LessOrEqual(t, sizeOnDisk(t, dir), int64(1<<20))
		dropped += n
	}
	die(s)
	seqs, lost := read(t, adopt(t, dir), all)
	assert.Zero(t, lost)
	assert.IsIncreasing(t, seqs)
	assert.EqualValues(t, seq, len(seqs)+dropped)
	assert.Len(t, slices.DeleteFunc(seqs, func(seq uint64) bool { return seq%5 != 0 }), 12000/5)
}

func TestHistoryKeepsTheLatest(t *testing.T) {
	s := newStore("", DefaultLimit).New("run", 2<<20)
	defer s.Close()
	for seq := uint64(1); seq <= 50000; seq += 100 {
		fill(t, s, seq, seq+99)
		require.Equal(t, 100, s.Skip())
	}
	var seqs []uint64
	history, size := s.History(), 0
	history.Each(func(r *Record) bool {
		seqs, size = append(seqs, r.Seq), size+len(r.Data)
		return true
	})
	assert.InDelta(t, 2<<20, size, 1<<20)
	assert.Equal(t, span(seqs[0], 50000), seqs)
}

func TestAnySoundSegmentGivesTheOrigin(t *testing.T) {
	dir := serviceDir(t)
	s := newStore(dir, 1<<20).New("run", 0)
	s.SetOrigin([]byte("whose"))
	fill(t, s, 1, 500)
	segments := s.segments
	die(s)
	for _, g := range segments {
		orphan := adopt(t, dir)
		require.Equal(t, "whose", string(orphan.Origin()))
		seqs, lost := read(t, orphan, all)
		require.Equal(t, span(1, 500), seqs)
		require.Zero(t, lost)
		orphan.Close()

		data, err := os.ReadFile(g.path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(g.path, bytes.Replace(data, []byte("whose"), []byte("wh0se"), 1), 0o600))
	}
	assert.Greater(t, len(segments), 2)
	assert.Nil(t, adopt(t, dir).Origin())
}

func TestALaterFormatIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "run.1.seg2"), []byte("new"), 0o600))
	st := newStore(dir, 0)
	assert.Empty(t, st.FindOrphans())
	_, err := st.trouble.Stats()
	assert.ErrorIs(t, err, errVersion)
	assert.Len(t, files(t, dir, "*"), 1)
}

func FuzzSegment(f *testing.F) {
	var seed []byte
	for seq := range uint64(4) {
		r := record(seq).Seal()
		r.put(r, seq)
		seed = append(seed, r...)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		stretch, last := Stretch{data: data, end: len(data)}, uint64(0)
		stretch.Each(func(r *Record) bool {
			require.Greater(t, r.Seq, last)
			again := make([]byte, r.size())
			r.Seal().put(again, r.Seq)
			require.True(t, bytes.Contains(data, again))
			last = r.Seq
			return true
		})
		require.NoError(t, stretch.err)
	})
}
