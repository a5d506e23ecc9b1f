// Package middleware has a function that is inlined into its callers.
package middleware

// Wrap returns a closure that calls next.
func Wrap(next func()) func() {
	return func() { next() }
}
