package job

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

// An id is the name of a block and two digits that number the job in it. The
// name is the time in base 36, which tells a follower where history begins, and
// random letters. Jobs that are enqueued together share a block and end close
// together, which lets one stored message hold the outcomes of many.
const (
	blockSize   = 64
	timeLength  = 7
	blockLength = timeLength + 9
	idLength    = blockLength + 2
	blockLife   = time.Minute
)

// An idSource makes ids. The zero idSource is ready.
type idSource struct {
	mu    sync.Mutex
	block string
	begun time.Time
	used  int
}

func (s *idSource) next() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now(); s.used == blockSize || now.Sub(s.begun) > blockLife {
		s.block, s.begun, s.used = newBlock(now), now, 0
	}
	s.used++
	return s.block + strconv.Itoa(100 + s.used - 1)[1:]
}

// newID returns an id in a block of its own.
func newID() string { return newBlock(time.Now()) + "00" }

func newBlock(now time.Time) string {
	return fmt.Sprintf("%0*s%s", timeLength, strconv.FormatInt(now.Unix(), 36), strings.ToLower(rand.Text()))[:blockLength]
}

// An idParts is what an id says.
type idParts struct {
	block string
	index int
	begun time.Time // no later than the job was made
}

func parseID(id string) (idParts, error) {
	if len(id) == idLength && !strings.ContainsFunc(id, func(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'z') }) {
		seconds, _ := strconv.ParseInt(id[:timeLength], 36, 64)
		if index, err := strconv.Atoi(id[blockLength:]); err == nil && index < blockSize {
			return idParts{id[:blockLength], index, time.Unix(seconds, 0)}, nil
		}
	}
	return idParts{}, fmt.Errorf("%w: %.40q is not a job's id", ErrUnknown, id)
}
