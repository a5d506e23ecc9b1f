//go:build race

package shout_test

func init() { raceEnabled = true }
