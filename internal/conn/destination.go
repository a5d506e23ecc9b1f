package conn

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
)

// LocalDestination is the destination of programs that have no URL.
const LocalDestination = "local"

// Destination returns a file name that stands for where a client's events go:
// its hosts, its account and the subject prefix. What a dead program left is
// sent only to the same destination. No secret goes into it, so it outlasts a
// change of password, token or key.
func Destination(client nats.Options, prefix string) string {
	servers, _ := Settings{URL: client.Url + "," + strings.Join(client.Servers, ",")}.Servers()
	parts := []string{"prefix " + prefix, "account " + account(client)}
	if client.User != "" {
		parts = append(parts, "user "+client.User)
	}
	for _, u := range servers {
		host := strings.ToLower(u.Hostname())
		if host == "127.0.0.1" || host == "::1" {
			host = "localhost"
		}
		parts = append(parts, "host "+net.JoinHostPort(host, cmp.Or(u.Port(), "4222")))
		if _, isUser := u.User.Password(); isUser { // without a password it is a token
			parts = append(parts, "user "+u.User.Username())
		}
	}
	slices.Sort(parts)
	sum := sha256.Sum256([]byte(strings.Join(slices.Compact(parts), "\n")))
	return hex.EncodeToString(sum[:10])
}

// account returns the public name by which a server would pick the account.
func account(client nats.Options) string {
	switch {
	case client.UserJWT != nil:
		token, _ := client.UserJWT()
		_, payload, _ := strings.Cut(token, ".")
		payload, _, _ = strings.Cut(payload, ".")
		text, _ := base64.RawURLEncoding.DecodeString(payload)
		var claims struct {
			Issuer string `json:"iss"`
			NATS   struct {
				Account string `json:"issuer_account"`
			}
		}
		_ = json.Unmarshal(text, &claims) // the server refuses such a token, and says so
		return cmp.Or(claims.NATS.Account, claims.Issuer)
	case client.TLSCertCB != nil && client.Nkey == "":
		if cert, err := client.TLSCertCB(); err == nil && cert.Leaf != nil {
			return cert.Leaf.Subject.String()
		}
	}
	return client.Nkey
}
