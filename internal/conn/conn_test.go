package conn_test

import (
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shout/shout/internal/conn"
)

func destination(t *testing.T, url string, options ...nats.Option) string {
	client, err := conn.Settings{URL: url, Options: options}.Client()
	require.NoError(t, err)
	return conn.Destination(client, "shout")
}

func TestADestinationOutlastsItsSecrets(t *testing.T) {
	assert.Equal(t, "21aaedc7d835bc595a17", destination(t, "nats://a"), "it names directories that later releases must find")
	assert.Equal(t, destination(t, "nats://a,nats://b"), destination(t, " B:4222, tls://a,"))
	assert.Equal(t, destination(t, "localhost"), destination(t, "token@127.0.0.1"))
	assert.Equal(t, destination(t, "u:old@a"), destination(t, "a", nats.UserInfo("u", "new")))
	assert.NotEqual(t, destination(t, "u:p@a"), destination(t, "v:p@a"))
	assert.NotEqual(t, destination(t, "a"), destination(t, "a:4223"))

	newUserOf := func(account nkeys.KeyPair) nats.Option {
		user, _ := nkeys.CreateUser()
		name, _ := user.PublicKey()
		seed, _ := user.Seed()
		token, err := jwt.NewUserClaims(name).Encode(account)
		require.NoError(t, err)
		return nats.UserJWTAndSeed(token, string(seed))
	}
	one, _ := nkeys.CreateAccount()
	two, _ := nkeys.CreateAccount()
	assert.Equal(t, destination(t, "a", newUserOf(one)), destination(t, "a", newUserOf(one)))
	assert.NotEqual(t, destination(t, "a", newUserOf(one)), destination(t, "a", newUserOf(two)))
}

func TestAMalformedURLIsNotQuoted(t *testing.T) {
	for _, url := range []string{"u:s3cret/x@h", "u:1234/s3cret@h", "u:s3cret,x@h", "s3cret://h", "u:s3cret%zz@h", "u:12#s3cret@h"} {
		s := conn.Settings{URL: url}
		_, err := s.Client()
		require.Error(t, err, url)
		assert.NotContains(t, err.Error()+s.String(), "s3cret")
	}
}

func TestContentsGivenForAFileNameAreNotQuoted(t *testing.T) {
	const contents = "-----BEGIN USER NKEY SEED-----\ns3cret\n------END USER NKEY SEED------\n"
	for _, s := range []conn.Settings{{Creds: contents}, {CA: contents}, {Cert: contents}, {Key: contents}} {
		s.URL = "127.0.0.1"
		_, err := s.Client()
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}
