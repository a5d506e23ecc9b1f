package broker

import (
	"crypto/subtle"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/shout/shout/internal/control"
)

const (
	readers = "readers"
	writers = "writers"
)

// accounts returns the server's accounts. The stream and everyone who may read
// it are in one; writers are in another, whose only ways out are the imports
// below. No subject that a writer subscribes to, and no reply subject that it
// names, means anything where the events are. That keeps readers' inboxes safe
// whatever client they use.
//
// The stream look-ups are mapped to $lookup, since an account without
// JetStream may not import its API under the usual name.
func accounts(prefix string) string {
	return fmt.Sprintf(`accounts {
		%[1]s {
			jetstream: enabled
			exports: [
				{service: %[3]q, accounts: [%[2]s]}
				{service: "$JS.API.STREAM.NAMES", accounts: [%[2]s]}
				{service: "$JS.API.STREAM.INFO.*", accounts: [%[2]s]}
			]
			imports: [
				{service: {account: %[2]s, subject: %[4]q}}
				{service: {account: %[2]s, subject: %[5]q}}
			]
		}
		%[2]s {
			mappings {
				"$JS.API.STREAM.NAMES": "$lookup.names"
				"$JS.API.STREAM.INFO.*": "$lookup.info.{{wildcard(1)}}"
			}
			exports: [
				{service: %[4]q, accounts: [%[1]s], response_type: stream, response_threshold: "%[6]s"}
				{service: %[5]q, accounts: [%[1]s], response_type: stream, response_threshold: "%[6]s"}
			]
			imports: [
				{service: {account: %[1]s, subject: %[3]q}}
				{service: {account: %[1]s, subject: "$JS.API.STREAM.NAMES"}, to: "$lookup.names"}
				{service: {account: %[1]s, subject: "$JS.API.STREAM.INFO.*"}, to: "$lookup.info.*"}
			]
		}
	}`, readers, writers, prefix+".>", control.RollCallSubject(prefix), control.LeaseSubject(prefix), answerWithin)
}

// answerWithin is how long a writer has to answer a roll call or a lease.
const answerWithin = 30 * time.Second

// writerPermissions keep writers from each other, and turn an attempt to read
// into an error instead of silence.
func writerPermissions(prefix string) *server.Permissions {
	return &server.Permissions{
		Publish: &server.SubjectPermission{Allow: []string{prefix + ".>", "$lookup.>"}},
		Subscribe: &server.SubjectPermission{Allow: []string{
			"_INBOX.>", control.RollCallSubject(prefix), control.LeaseSubject(prefix),
		}},
		Response: &server.ResponsePermission{MaxMsgs: 1, Expires: answerWithin},
	}
}

// A doorman puts each client in its account.
type doorman struct {
	config           Config
	readers, writers *server.Account
}

// Check implements [server.Authentication].
func (d *doorman) Check(client server.ClientAuthentication) bool {
	given := client.GetOpts()
	token := given.Token + given.Password
	is := func(want string) bool { return subtle.ConstantTimeCompare([]byte(token), []byte(want)) == 1 }
	address := client.RemoteAddress()
	switch {
	case address == nil || client.Kind() != server.CLIENT:
		return false
	case address.Network() == "pipe", is(d.config.ReadToken): // a pipe comes from InProcessConn
		client.RegisterUser(&server.User{Username: readers, Account: d.readers})
	case is(d.config.WriteToken), token == "" && d.config.AnonymousWriters:
		client.RegisterUser(&server.User{Username: writers, Account: d.writers, Permissions: writerPermissions(d.config.Prefix)})
	default:
		return false
	}
	return true
}
