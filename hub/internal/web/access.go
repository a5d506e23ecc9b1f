package web

import (
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// policy lets the page load and reach nothing but its own origin, and makes
// the browser refuse markup that does not come from the page's own templates.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types lit-html"

// A browser cannot add a header to a WebSocket's request, so it offers the
// token as a second subprotocol, in unpadded base64url.
const (
	feedProtocol  = "shout.v1"
	tokenProtocol = "token."
)

// admit refuses a request that another site may have made a browser send.
func (h *Handler) admit(r *http.Request) error {
	if name := (&url.URL{Host: r.Host}).Hostname(); !h.isOwnName(name) {
		return refuse(http.StatusForbidden, fmt.Errorf("the hub does not go by the name %q: if it should, list it under hosts in the settings file", name))
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if u, err := url.Parse(origin); err != nil || !strings.EqualFold(u.Host, r.Host) {
			return refuse(http.StatusForbidden, fmt.Errorf("pages from %q may not use the hub", origin))
		}
	}
	return nil
}

// isOwnName passes every IP address: only a name can be pointed at the hub by
// someone else's DNS, and behind NAT the hub does not know its addresses.
func (h *Handler) isOwnName(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || slices.ContainsFunc(h.names, func(own string) bool {
		return strings.EqualFold(own, strings.TrimSuffix(name, "."))
	})
}

func (h *Handler) hasToken(r *http.Request) bool {
	return subtle.ConstantTimeCompare([]byte(offeredToken(r)), []byte(h.config.Token)) == 1
}

func offeredToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	for protocol := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		if encoded, ok := strings.CutPrefix(strings.TrimSpace(protocol), tokenProtocol); ok {
			token, _ := base64.RawURLEncoding.DecodeString(encoded)
			return string(token)
		}
	}
	return ""
}
