package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/shout/shout/hub/internal/route"
	"github.com/shout/shout/internal/ingest"
)

func fixture(t *testing.T) string {
	text, err := os.ReadFile("testdata/version1.yaml")
	require.NoError(t, err)
	return string(text)
}

func parse(text string) (Settings, error) { return Parse([]byte(text), route.BuiltIn()) }

func TestVersion1HoweverItIsSaved(t *testing.T) {
	clean := fixture(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean, "UTF-16": utf16,
		"markers":     "---\n" + clean + "...\n---\n",
		"blank lines": strings.ReplaceAll(clean, "\n", "  \n\n"),
		"spelling": strings.NewReplacer("max_age", "Max-Age", "history", "HISTORY", "rate_limit", "rateLimit", "30d", "30 D",
			"collect: false", "collect: No", "replicas: 3", `replicas: "03"`, "25000", "2.5e4", "20GB", "20 gb").Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			s, err := parse(text)
			require.NoError(t, err)
			assert.Equal(t, "[archive: all > file, plain, otlp, socket alerts: problems > require > set > default > rename > drop > "+
				"keep > truncate > redact > sample > rate_limit > text, webhook, command, memory, loopback]", fmt.Sprint(s.Routes))
			s.Routes = nil
			assert.Equal(t, Settings{
				NATS: "127.0.0.1:4333", Listen: "127.0.0.1:4380", Hosts: []string{"logs.example.com"}, RequireWriteToken: true,
				History: History{MaxAge: 30 * 24 * time.Hour, MaxSize: 20e9, Replicas: 3},
				Ingest: ingest.Settings{
					Service: "edge", MaxConnections: 1500, EventsPerSecond: 25000, Tell: ingest.TellCause,
					Origins: []string{"https://shop.example.com"},
				},
			}, s)
		})
	}
	assert.NoDirExists(t, "logs", "checking creates nothing")
}

func TestMissingKeysKeepTheirDefaults(t *testing.T) {
	s, err := parse("nats: 5000\nhistory:\n  max_age: 1h\ningest:\nroutes:\ntls:\n")
	require.NoError(t, err)
	want := Default()
	want.NATS, want.History.MaxAge = "127.0.0.1:5000", time.Hour
	assert.Equal(t, want, s)
}

func TestAnchorsAndMerges(t *testing.T) {
	s, err := parse("routes:\n- &a {name: a, filter: &f {types: all}, steps: [&r redact], sinks: [text]}\n- {<<: *a, name: b}\n- {name: c, filter: *f, steps: [*r], sinks: text}")
	require.NoError(t, err)
	assert.Equal(t, "[a: all > redact > text b: all > redact > text c: all > redact > text]", fmt.Sprint(s.Routes))
}

func TestMistakes(t *testing.T) {
	const start = "routes:\n- name: a\n"
	step := func(s string) string { return start + "  sinks: [text]\n  steps:\n  - " + s }
	sink := func(s string) string { return start + "  sinks:\n  - " + s }
	for text, want := range map[string]string{
		"# nothing\n":                         "it is empty",
		"version: 2\nnew_key: 1":              "it has version 2, and this shout reads version 1",
		"version: 1\nrouts: []":               `line 2: unknown key "routs": did you mean "routes"?`,
		"history:\n  maxage: 1d\n  size: 1G":  `line 3: unknown key "size": did you mean "max_size"?`,
		"ingest:\n  max_lines: 5":             `line 2: unknown key "max_lines": did you mean "max_line"?`,
		"ingest:\n  max_connections: -5":      `line 2: max_connections is -5`,
		"ingest:\n  max_connections: 1,500":   `line 2: want a number`,
		"history:\n  max_age: 7":              `line 2: "7" is not a duration`,
		"history:\n  max_size: 1,5GB":         `line 2: want a size`,
		"history:\n  max_size: 500":           `line 2: max_size is 500 bytes`,
		"history:\n  replicas: 1.5":           `line 2: 1.5 is out of range`,
		"history: 7d":                         `line 1: want keys with values here: max_age`,
		"collect: maybe":                      `line 1: want true or false`,
		"collect: true\nCollect: false":       `line 2: "collect" is given twice`,
		"collect: true\ncollect: false":       `line 2: mapping key "collect" already defined`,
		"collect: true\n---\nnats: 1":         `line 2: a second document`,
		"routes:\n\t- name: a":                `line 2 is indented with a tab`,
		"nats:\u00a01\nlisten: 2":             `line 1 has a no-break space`,
		"```yaml\nnats: 1\n```":               `line 1 is a Markdown fence`,
		sink("text\n  filter:\n    service:"): `line 6: "service" has no value`,
		"nats: nats://x:4222":                 `line 1: want an address`,
		"tls:\n  cert: none.pem":              `line 2: "key" is missing`,
		"tls: {cert: none.pem, key: k.pem}":   `line 1: cannot use the certificate none.pem`,
		"routes: &a [*a]":                     `contains itself`,

		"routes:\n- sinks: [text]":                           `line 2: "name" is missing`,
		"routes:\n- {name: a.b, sinks: text}":                `line 2: "a.b" is no name`,
		start + "  sinks: []":                                `line 2: "sinks" is missing`,
		sink("text\n- {name: A, sinks: text}"):               `line 5: the route on line 2 has the name "A" too`,
		sink("text\n  filter:\n    host: a\n    where: a >"): `line 7: where: `,
		sink("text\n  filter:\n    types: eror"):             `line 6: types: unknown type "eror"`,
		sink("text\n  filter:\n    services: a"):             `line 6: unknown key "services": did you mean "service"?`,
		sink("text\n  filter:\n    service: !noisy"):         `line 6: YAML reads !noisy as a tag: put it in quotes`,
		sink("text\n  filter:\n    service: [a, !noisy b]"):  `line 6: YAML reads !noisy as a tag`,
		sink("fille: a.log"):                                 `line 4: unknown sink "fille": did you mean "file"?`,
		sink("file: {pth: a.log}"):                           `line 4: unknown key "pth": did you mean "path"?`,
		sink("file"):                                         `line 4: "path" is missing`,
		sink("file: a/{nope}.log"):                           `line 4: file sink`,
		sink("file: ~/a.log"):                                `line 4: only a shell`,
		sink("file:\n    path: a.log"):                       `line 5: "path" stands beside the sink "file": indent it`,
		sink("file: a.log\n  - file: b.log"):                 `line 5: this route has another sink "file"`,
		sink("webhook: ${SHOUT_TEST_UNSET}"):                 `line 4: the variable ${SHOUT_TEST_UNSET} is not set`,
		sink("command: no-such-program -x"):                  `write a list`,
		sink("memory: rejected"):                             `line 4: the pool rejected is the hub's own`,
		step("redcat"):                                       `line 5: unknown step "redcat": did you mean "redact"?`,
		step("redact: {patterns: ['(']}"):                    `line 5: error parsing regexp`,
		step("sample: 10"):                                   `line 5: the rate is the share to keep`,
		step("drop: a, b"):                                   `line 5: "a, b" is no field's name`,
		step("keep:"):                                        `line 5: name at least one field`,
		step("set: {type: meta}"):                            `line 5: "meta" is no level`,
		step("rate_limit: {events: 5, per: 60}"):             `line 5: "60" is not a duration`,
	} {
		_, err := parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestLoadNamesTheFileAndEveryMistake(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hub.yaml")
	require.NoError(t, os.WriteFile(path, []byte("lissen: 1\nroutes:\n- name: a\n  steps: [kep]\n  sinks: [txt]\n"), 0o600))
	_, err := Load(path, route.BuiltIn())
	require.Error(t, err)
	lines := strings.Split(err.Error(), "\n")
	require.Len(t, lines, 3)
	for i, line := range []int{1, 4, 5} {
		assert.Contains(t, lines[i], fmt.Sprintf("%s: line %d: unknown", path, line))
	}
}

func TestErrorsShowNoSecret(t *testing.T) {
	for _, sink := range []string{"webhook: ftp://h/made-up-secret", `otlp: {url: "http://h", headers: {a: "made-up-secret\n"}}`} {
		if _, err := parse("routes:\n- name: a\n  sinks:\n  - " + sink); assert.Error(t, err, sink) {
			assert.NotContains(t, err.Error(), "made-up-secret")
		}
	}
}

func TestAliasesCannotExplode(t *testing.T) {
	text := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	_, err := parse(text)
	assert.ErrorContains(t, err, "excessive aliasing")
}

func FuzzParse(f *testing.F) {
	// Seeds are short, since the fuzzer stops to minimize each new input.
	f.Add("listen: :80\nhistory: {max_age: 7d, max_size: 1GB}")
	f.Add("ingest: {tell: cause, timezone: UTC, origins: '*'}")
	f.Add("routes: [{name: a, filter: {where: a > 1}, sinks: {file: a}}]")
	f.Add("routes:\n- &a {name: a, steps: [{set: {a: [1, {b: ~}]}}], sinks: text}\n- {<<: [*a], name: b}")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := parse(text); err == nil {
			require.NoError(t, s.History.Validate())
			for _, r := range s.Routes {
				require.Contains(t, r.String(), " > ")
			}
		}
	})
}
