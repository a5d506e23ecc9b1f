// Package repo has only tests, of the repository as a whole: that imports run
// one way, and that the docs' code compiles and their links lead somewhere.
package repo
