// Package shouttest helps to test code that logs, and sinks.
//
// [TestSink] checks that a sink keeps the contract that handlers and
// subscriptions rely on.
package shouttest

import "time"

// defaultPatience is how long to wait for something that should happen at once.
const defaultPatience = 10 * time.Second
