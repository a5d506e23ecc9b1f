// Costs measures what shout takes of a program, and how a cluster bears many
// of them. It reads /proc, so it needs Linux. Run it in the directory bench.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"

	"github.com/shout/shout/bench/internal/rig"
)

func main() {
	rig.ServeIfBroker()
	only := flag.String("only", "", "only the parts that match this `regexp`")
	flag.Parse()
	dir := rig.Must(os.MkdirTemp("", "costs"))
	defer os.RemoveAll(dir)
	rig.Check(os.Setenv("SHOUT_DIR", dir))
	for _, part := range []struct {
		name string
		run  func(dir string)
	}{{"latency", latency}, {"process", process}, {"cluster", cluster}} {
		if rig.Must(regexp.MatchString(*only, part.name)) {
			fmt.Printf("\n== %s\n", part.name)
			part.run(dir)
		}
	}
}
