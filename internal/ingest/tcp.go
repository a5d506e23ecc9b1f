package ingest

import (
	"context"
	"io"
	"time"
)

// lingerWait is how long a refused sender gets to read why.
const lingerWait = time.Second

// serveTCP reads lines until the sender has no more.
func (s *Server) serveTCP(c *sender) {
	defer c.Close()
	config := s.config.Load()
	var g greeting
	p := c.refusal(config)
	if p == nil {
		if g.readFrom(c.in, c, config); !config.admits(c, g.token) {
			p = errBadToken
		}
	}

	// A sender that closes with a reply unread resets the connection, and its
	// last lines are lost. So unless it asked, replies wait until it is done.
	var held []byte
	st := s.newStream(c, g, func(line []byte) (err error) {
		if g.replies {
			_, err = c.Write(line)
		} else {
			held = append(held, line...)
		}
		return err
	})
	if p == nil {
		_ = c.SetReadDeadline(time.Time{})
		if !g.replies { // A sender that notices moves on, and what it has sent is still read.
			defer context.AfterFunc(s.draining, func() { _ = c.CloseWrite() })()
		}
		st.finish(st.read(s.ended, c))
	} else {
		s.refuse(st.client, p)
		st.tell(p)
	}
	_ = c.SetDeadline(time.Now().Add(lingerWait))
	if len(held) > 0 {
		_, _ = c.Write(held)
	}
	if st.notices > 0 && c.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, c)
	}
}
