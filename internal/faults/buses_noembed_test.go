//go:build unix && shout_noembed

package faults

var buses = []string{"core", "stream"}
