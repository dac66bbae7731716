package aws

import (
	"context"
	"time"

	"writ/shared/backend/aws/stack"
	"writ/shared/base/journal"
	"writ/shared/lang/catalog"
	"writ/shared/service"
	"writ/shared/service/api"
)

const (
	syncedKey = "synced"
	// resyncAfter is how long a schedule or a rule that was removed by hand stays away.
	resyncAfter = time.Hour
)

// synced is how the latest sync of schedules and rules went.
type synced struct {
	Catalog string    `json:"catalog"`
	At      time.Time `json:"at"`
	Fault   string    `json:"fault,omitempty"`
}

// Synced records that schedules and rules were brought into line with a catalog, or why not.
func (d *Deployment) Synced(ctx context.Context, digest string, fault error) error {
	s := synced{Catalog: digest, At: time.Now()}
	if fault != nil {
		s.Fault = fault.Error()
	}
	return journal.Apply(ctx, d.Runs.Journal.Store, journal.Put(heartbeatTable, syncedKey, s))
}

// lastSync also reports whether it was of the current catalog.
func (d *Deployment) lastSync(ctx context.Context) (s synced, current bool, err error) {
	c, err := d.Catalogs.Current(ctx)
	if err != nil {
		return s, false, err
	}
	s, _, err = journal.Read[synced](ctx, d.Runs.Journal.Store, heartbeatTable, syncedKey)
	return s, s.Catalog == c.Digest, err
}

func (d *Deployment) repairSync(ctx context.Context) error {
	s, current, err := d.lastSync(ctx)
	if err == nil && (!current || s.Fault != "" || time.Since(s.At) > resyncAfter) {
		d.Hasten(ctx, stack.Triggers, "sync")
	}
	return err
}

func (d *Deployment) checkSync(ctx context.Context) api.Check {
	switch s, current, err := d.lastSync(ctx); {
	case err != nil:
		return api.Check{Name: "schedules", Detail: err.Error()}
	case !current:
		return api.Check{Name: "schedules", Detail: "they have yet to catch up with the catalog; ask again in a minute"}
	case s.Fault != "":
		return api.Check{Name: "schedules", Detail: s.Fault}
	}
	return api.Check{Name: "schedules", OK: true, Detail: "schedules and rules fit the catalog"}
}

// syncing is a publisher whose schedules and rules follow at once.
type syncing struct {
	service.Publisher
	f *Function
}

func (s syncing) Publish(ctx context.Context, c *catalog.Catalog, by string) error {
	err := s.Publisher.Publish(ctx, c, by)
	if err == nil {
		s.f.Hasten(ctx, stack.Triggers, "sync")
	}
	return err
}
