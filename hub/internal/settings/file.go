// Package settings reads the hub's settings file. See docs/hub.md.
package settings

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shout/shout/hub/internal/route"
	"github.com/shout/shout/hub/internal/strict"
	"github.com/shout/shout/internal/bytesize"
	"github.com/shout/shout/internal/ingest"
)

// Version is the version of the file's format that this package reads.
const Version = 1

const maxFileSize = 8 << 20

// Settings are what a file says, with defaults for the rest.
type Settings struct {
	NATS, Listen      Address
	TLS               *TLS
	Hosts             []string
	RequireWriteToken bool `yaml:"require_write_token"`
	Collect           bool
	History           History
	Ingest            ingest.Settings
	Routes            []route.Route `yaml:"-"`
}

// Default returns the settings of a hub that has no file.
func Default() Settings {
	return Settings{
		NATS: "127.0.0.1:4222", Listen: "127.0.0.1:4280", Collect: true,
		History: History{MaxAge: 7 * 24 * time.Hour, MaxSize: 4 << 30},
	}
}

// History bounds the stream.
type History struct {
	MaxAge   time.Duration `yaml:"max_age"`
	MaxSize  bytesize.Size `yaml:"max_size"`
	Replicas int
}

// Validate is called by package strict.
func (h History) Validate() error {
	switch {
	case h.MaxAge < time.Second:
		return errors.New("max_age must be a second or more")
	case h.MaxSize < 2<<20:
		return fmt.Errorf("max_size is %d bytes, and must be 2MiB or more to hold the largest message", h.MaxSize)
	case h.Replicas < 0 || h.Replicas > 5:
		return errors.New("replicas must be from 1 to 5")
	}
	return nil
}

// TLS names the PEM files of the certificate for both ports.
type TLS struct {
	Cert string `shout:"required"`
	Key  string `shout:"required"`

	Certificate tls.Certificate `yaml:"-"`
}

// Validate reads the files into Certificate.
func (t *TLS) Validate() (err error) {
	if t.Certificate, err = tls.LoadX509KeyPair(t.Cert, t.Key); err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s: %w", t.Cert, t.Key, err)
	}
	return nil
}

// Load reads and checks a file. Its error has a line for each mistake. A blank
// path gives the defaults.
func Load(path string, kinds route.Kinds) (Settings, error) {
	if path == "" {
		return Default(), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return Settings{}, err
	}
	defer f.Close()
	var text bytes.Buffer
	if _, err := text.ReadFrom(io.LimitReader(f, maxFileSize+1)); err != nil {
		return Settings{}, err
	}
	s, err := Parse(text.Bytes(), kinds)
	if err != nil {
		return Settings{}, strict.InFile(path, err)
	}
	return s, nil
}

// Parse is [Load] for a file's contents.
func Parse(text []byte, kinds route.Kinds) (Settings, error) {
	if len(text) > maxFileSize {
		return Settings{}, fmt.Errorf("larger than %d MiB", maxFileSize>>20)
	}
	root, err := strict.Parse(text)
	if err != nil {
		return Settings{}, err
	}
	if strict.IsNull(root) { // as an editor leaves it for a moment while it saves
		return Settings{}, fmt.Errorf(`it is empty: write at least "version: %d"`, Version)
	}
	file := struct {
		Version  int
		Settings `yaml:",inline"`
		Routes   []yaml.Node
	}{Version: Version, Settings: Default()}
	err = strict.Decode(root, &file)
	if file.Version != Version { // other mistakes then mean nothing
		return Settings{}, fmt.Errorf("it has version %d, and this shout reads version %d", file.Version, Version)
	}
	var routesErr error
	file.Settings.Routes, routesErr = kinds.Read(file.Routes)
	return file.Settings, errors.Join(err, routesErr)
}
