// Package shouttest helps to test code that logs, and sinks.
//
// A [Recorder] keeps what a test logs, and checks it:
//
//	rec := shouttest.NewRecorder(t)
//	checkout(rec.Logger(), order)
//	rec.Expect(shouttest.Type(event.Warn), shouttest.Field("order", 7))
//
// A [Bus] is a throwaway NATS server with history, for tests of several
// services or of subscribed sinks. [TestSink] checks that a sink keeps the
// contract that handlers and subscriptions rely on.
//
// All of it is cleaned up when the test ends.
package shouttest

import "time"

// defaultPatience is how long to wait for something that should happen at once.
const defaultPatience = 10 * time.Second
