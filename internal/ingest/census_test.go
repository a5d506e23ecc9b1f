package ingest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shout/shout/event"
)

func (c *census) admitted(service, component string) string {
	e := event.Event{Service: service, Component: component}
	c.admit(&e)
	return e.Service + "/" + e.Component + string(e.Fields)
}

func TestSilentServicesGiveUpTheirPlaces(t *testing.T) {
	c, start := newCensus(), time.Now()
	c.advance(start)
	for i := range maxServices {
		c.admitted(fmt.Sprint("pod-", i), "db")
	}
	c.advance(start.Add(forgetAfter - time.Hour))
	assert.Equal(t, `unknown/db{"service":"new"}`, c.admitted("new", "db"))
	assert.Equal(t, "pod-0/db", c.admitted("pod-0", "db"))

	c.advance(start.Add(forgetAfter + time.Hour))
	assert.Equal(t, "new/db", c.admitted("new", "db"))
	assert.Len(t, c.services, 3)
	assert.Equal(t, 3, c.subjects)
}

func TestSubjectsAreBoundedOverAllServices(t *testing.T) {
	c := newCensus()
	for i := range maxSubjects {
		c.admitted(fmt.Sprint(i%1000), fmt.Sprint(i))
	}
	assert.Equal(t, "7/7", c.admitted("7", "7"))
	assert.Equal(t, `7/{"component":"new"}`, c.admitted("7", "new"))
}
