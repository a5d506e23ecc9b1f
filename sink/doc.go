// Package sink defines where events go, and subscribes such destinations to
// the bus.
//
// A [Sink] has one method. [Subscribe] feeds it from a NATS connection, and
// [SubscribeLocal] from this user's programs that have no URL. Either way it
// gets each program's events in the order logged, and once; where events may
// be missing, a [Gap] is reported.
//
// By default a subscription takes what is logged from now on, and a batch that
// the sink fails to write is counted and lost. With a JetStream stream,
// [WithDurable] resumes after a restart and retries the sink, [WithSince] and
// [WithLast] start with history, and [Search] reads it newest first.
//
// The folders below this one hold ready-made sinks. docs/subscribing.md has
// the guarantees and limits.
package sink
