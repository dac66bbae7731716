package run

import (
	"context"
	"errors"
	"fmt"

	"writ/shared/base/journal"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
	"writ/shared/lang/playbook"
)

// Catalogs is where a deployment's catalogs are kept.
type Catalogs interface {
	// Current gives the newest. Every call that a run makes asks for it.
	Current(ctx context.Context) (*catalog.Catalog, error)
	// Get gives one that has been current.
	Get(ctx context.Context, digest string) (*catalog.Catalog, error)
}

// DecodeCatalog reads the catalog that was stored under a digest.
func DecodeCatalog(digest string, content []byte) (*catalog.Catalog, error) {
	decoded, err := catalog.Decode(content)
	if errors.Is(err, catalog.ErrNewer) {
		return nil, Refuse(ErrState, "%w", err)
	}
	if err != nil || decoded.Digest != digest {
		return nil, fmt.Errorf("%w: catalog %s is missing or damaged (%v)", journal.ErrTampered, digest, err)
	}
	return decoded, nil
}

type planKey struct {
	catalog, name, source string
	taint                 plan.Taint
}

// Plan builds the plan of a playbook of the catalog or, given one, of a source.
func (rs *Runs) Plan(c *catalog.Catalog, name, source string, taint plan.Taint) (*plan.Plan, error) {
	key := planKey{c.Digest, name, source, taint}
	if p, ok := rs.plans.Get(key); ok {
		return p, nil
	}
	var pb *playbook.Playbook
	var err error
	if source == "" {
		pb, err = c.Playbook(name)
	} else {
		var found playbook.Diagnostics
		pb, found = c.ParsePlaybook(name, []byte(source))
		err = found.Err()
	}
	if err != nil {
		return nil, err
	}
	p, err := plan.Build(c, pb, taint)
	if err == nil {
		rs.plans.Add(key, p)
	}
	return p, err
}
