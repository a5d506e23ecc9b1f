// Package shout is a backend for [log/slog] that turns log calls into events
// on NATS, on the subjects shout.<type>.<service>.<component>.
//
//	defer shout.Install().Close()
//	slog.Info("Hello, world!", "answer", 42)
//
// Lines appear on stderr, and shout-tail shows them in another terminal. With
// no URL each program carries its own server, which opens no port; with
// SHOUT_URL set, many programs share a cluster.
//
// # The way of an event
//
// A log call encodes its event once. It writes it to the attached sinks (the
// console, or those given by [WithSink]) and appends it to a spool, from which
// a goroutine sends batches to NATS. Sinks subscribed with [Handler.Subscribe]
// or package [github.com/shout/shout/sink] get them from there.
//
// # Leaving
//
// [Handler.Close] sends what is left. A program that never calls it loses
// nothing either: while it logs little, each call waits until its event has
// left the process, and with a URL the spool is on disk, so that the next start
// sends what a crash left behind.
//
// # Settings
//
// An [Option] beats its variable.
//
//	SHOUT_URL            NATS URLs, comma-separated; unset for the embedded server
//	SHOUT_CREDS          a NATS credentials file
//	SHOUT_CA             a file of trusted certificates
//	SHOUT_CERT           a client certificate, with SHOUT_KEY
//	SHOUT_SERVICE        the service's name; by default the program's
//	SHOUT_LEVEL          info, or for example warn,db=debug
//	SHOUT_CONSOLE        text, json or off
//	SHOUT_DIR            where sockets, spools and crash reports go
//	SHOUT_REMOTE_LEVELS  1 lets a tail on a cluster turn debug events on
//	SHOUT_DEBUG_ROUTES   1 is [KeepDebugRoutes]
//
// The build tag shout_noembed leaves the embedded server out.
package shout
