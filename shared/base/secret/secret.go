// Package secret resolves references to secrets and keeps their values out of
// everything that Writ shows. A Vault remembers whatever it has handed out, so
// scrubbing happens at the sinks and no caller has to know what is secret.
package secret

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
)

// Source gives the value of a named secret.
type Source interface {
	Get(ctx context.Context, name string) (string, error)
}

// Env reads secrets from the environment variables that Variable names.
type Env struct{}

// Get treats an empty variable as missing, which is what CI systems make of an unset secret.
func (Env) Get(_ context.Context, name string) (string, error) {
	value := os.Getenv(Variable(name))
	if value == "" {
		return "", fmt.Errorf("secret %q has no value: set %s", name, Variable(name))
	}
	return value, nil
}

// Variable is the environment variable of a secret: WRIT_SECRET_FLEET_TOKEN for fleet-token.
func Variable(name string) string {
	return "WRIT_SECRET_" + strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(name))
}

// Vault is a Source that can scrub the values it has seen. It is safe for concurrent use.
type Vault struct {
	source Source
	mu     sync.Mutex // of writers; readers load forms
	seen   map[string]bool
	forms  atomic.Pointer[forms]
}

// NewVault wraps source.
func NewVault(source Source) *Vault {
	v := &Vault{source: source, seen: map[string]bool{}}
	v.forms.Store(&forms{})
	return v
}

// Get asks the source every time, so that a rotated value is picked up.
func (v *Vault) Get(ctx context.Context, name string) (string, error) {
	value, err := v.source.Get(ctx, name)
	if err != nil {
		return "", err
	}
	v.Remember(value)
	return value, nil
}

// Resolve gives the secret called name, or literal when name is empty.
func (v *Vault) Resolve(ctx context.Context, literal, name string) (string, error) {
	if name == "" {
		return literal, nil
	}
	return v.Get(ctx, name)
}

// Remember makes value one that is scrubbed from now on.
func (v *Vault) Remember(value string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.seen[value] {
		v.seen[value] = true
		next := v.forms.Load().with(value)
		v.forms.Store(&next)
	}
}

// Scrub replaces every known value in text, in any of its usual encodings, by Mask.
func (v *Vault) Scrub(text string) string { return v.forms.Load().scrub(text) }

// ScrubValue scrubs the strings, keys and integers of a JSON value, which it leaves unchanged.
func (v *Vault) ScrubValue(value any) any {
	known := *v.forms.Load()
	if !known.within(value) {
		return value
	}
	return known.scrubValue(value)
}

// ScrubText scrubs the given values from text, as a Vault that knew them would.
func ScrubText(text string, values []string) string { return forms{}.with(values...).scrub(text) }
