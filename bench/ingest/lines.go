//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// idKey comes before each line's number, in whatever way a daemon writes the line.
const idKey = "line-"

const fields = `"request_id":"` + idKey + `%[6]d","method":"GET","path":"/api/v2/orders/%[7]d","status":200,"bytes":%[8]d,` +
	`"took":%.3[9]f,"user_agent":"Mozilla/5.0 (X11; Linux x86_64)","cached":%[10]t,"peer":{"ip":"10.1.%[11]d.7","port":%[7]d}`

// dialects are formats for the arguments in makeLines.
var dialects = map[string]string{
	"slog": `{"time":"%[1]s","level":"%[3]s","msg":"request served","component":"%[5]s",` + fields + "}\n",
	"zap":  `{"level":"%[4]s","ts":%.6[2]f,"logger":"%[5]s","caller":"server/handle.go:212","msg":"request served",` + fields + "}\n",
	"shout": `{"time":"%[1]s","type":"%[4]s","level":"%[3]s","service":"shop","component":"%[5]s","host":"web-1","pid":4711,"version":1,` +
		`"message":"request served","fields":{` + fields + "}}\n",
}

// makeLines returns the lines from first up to end: five components, and 90%
// info, 8% warn and 2% error, mixed.
func makeLines(first, end int) (text []byte) {
	random := rand.New(rand.NewPCG(uint64(first), 1))
	start := time.Now().UTC()
	for i := first; i < end; i++ {
		level := "INFO"
		if n := random.IntN(100); n >= 98 {
			level = "ERROR"
		} else if n >= 90 {
			level = "WARN"
		}
		at := start.Add(time.Duration(i) * time.Microsecond)
		component := []string{"http", "db", "cache", "auth", "queue"}[random.IntN(5)]
		text = fmt.Appendf(text, dialects[*dialect], at.Format(time.RFC3339Nano), float64(at.UnixMicro())/1e6, level, strings.ToLower(level),
			component, i, random.IntN(65536), random.IntN(1<<20), random.Float64()*100, random.IntN(2) == 0, random.IntN(256))
	}
	return text
}
