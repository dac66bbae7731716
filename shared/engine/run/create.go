package run

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"time"

	"writ/shared/base/journal"
	"writ/shared/base/value"
	"writ/shared/connect/model"
	"writ/shared/engine/entry"
	"writ/shared/lang/catalog"
	"writ/shared/lang/plan"
)

// IDLength is the length of a run's id.
const IDLength = 16

var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// ID derives a run's id, so that duplicates collapse. With no parts it is random.
func ID(parts ...string) string {
	if len(parts) == 0 {
		parts = []string{rand.Text()}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return idEncoding.EncodeToString(sum[:])[:IDLength]
}

// Spec is a run to be created. Create fills in the header's version, catalog, plan and risk.
type Spec struct {
	ID      string
	Header  entry.Header
	Plan    *plan.Plan
	Catalog *catalog.Catalog
	Inputs  map[string]any
	Origins entry.Origins
	entry.Consent
	// Planning is what it cost to arrive at the plan.
	Planning model.Usage
}

// Create stores a run and starts it. If its id is taken, it gives that run
// instead. A plan that policy is sure to deny is stored closed, so the attempt
// is on record and nothing of it runs.
func (rs *Runs) Create(ctx context.Context, spec Spec) (*Run, error) {
	if err := rs.CheckKey(ctx); err != nil {
		return nil, err
	}
	h, err := rs.header(spec)
	if err != nil {
		return nil, err
	}
	r, err := rs.assemble(spec.ID, h, spec.By, rs.Clock.Now().UTC().Truncate(time.Microsecond), spec.Catalog, spec.Plan)
	if err != nil {
		return nil, err
	}
	r.latest = r.Started
	start := &entry.RunStart{Consent: spec.Consent}
	if spec.Planning != (model.Usage{}) {
		start.Planning = &entry.Usage{Usage: spec.Planning}
	}
	read := r.Read(ctx, 0)
	b, err := read.Writer().firstBatch(start, entry.Data{Value: spec.Inputs, Args: spec.Origins.Args()})
	if err != nil {
		return nil, err
	}
	err = read.Writer().Commit(ctx, b)
	if errors.Is(err, journal.ErrConflict) {
		return rs.Open(ctx, spec.ID)
	}
	if err != nil {
		return nil, err
	}
	r = rs.share(r)
	r.launch(ctx, start)
	return r, nil
}

func (rs *Runs) header(spec Spec) (h entry.Header, err error) {
	h = spec.Header
	h.Version, h.Env = entry.FormatVersion, rs.Env
	h.Catalog, h.Commit = spec.Catalog.Digest, spec.Catalog.Commit
	h.Written = spec.Origins.Source != ""
	h.Plan, err = rs.digest(spec)
	return h, err
}

// firstBatch previews the run, and gives all that is stored as it is accepted.
func (w Writer) firstBatch(start *entry.RunStart, data entry.Data) (*Batch, error) {
	r := w.read
	encoded, err := w.encode(data)
	if err != nil {
		return nil, err
	}
	// The header holds the preview's risk, and the preview reads the inputs, so it reads a stand-in.
	standIn := draft{key: entry.HeaderKey, entry: &entry.RunStart{}, encoded: encoded, at: r.Started}
	if err := w.complete(standIn); err != nil {
		return nil, err
	}
	r.all = map[entry.Key]entry.Entry{entry.HeaderKey: standIn.entry}
	defer r.Refresh()
	preview := r.Preview(r.Judge(), false)
	r.Header.Risk, r.Header.NoGateForeseen = preview.Risk, preview.NeedsNoGate()
	start.Header = r.Header

	b := &Batch{first: true, drafts: []draft{{key: entry.HeaderKey, entry: start, encoded: encoded, at: r.Started}}}
	b.Changes = append(r.breakGlassNotices(entry.HeaderKey, start.Consent), r.opening(0, r.Started))
	if r.Header.Dry {
		return b, nil
	}
	b.Changes = append(b.Changes, r.summaryChange(nil))
	if denied := preview.Denied(); denied != nil {
		b.Add(entry.CloseKey("", 0), &entry.Close{Cause: entry.CauseDenied, Step: denied.Path}, entry.Data{Error: denied.Denied})
	} else {
		b.Changes = append(b.Changes, r.firstTicket()...)
	}
	return b, nil
}

// launch never fails: the run is stored, and whatever repairs runs will start it.
func (r *Run) launch(ctx context.Context, opener entry.Entry) {
	ctx = context.WithoutCancel(ctx)
	if err := r.Runs.Engine.Start(ctx, r, opener.Base().Epoch); err != nil {
		r.Runs.Log.Error("the run is stored but has not started yet", "run", r.ID, "error", err)
	}
	if err := r.Runs.Journal.Anchor(ctx, opener.Base().Stored); err != nil {
		r.Runs.Log.Error("the run has no anchor until it is sealed", "run", r.ID, "error", err)
	}
}

// digest names what is to run: the catalog, the playbook, its inputs and the profile.
func (rs *Runs) digest(spec Spec) (string, error) {
	inputs := maps.Clone(spec.Inputs)
	for name, val := range inputs {
		if spec.Plan.InputTaint(name).Sensitive {
			inputs[name] = hex.EncodeToString(rs.Journal.Signer.MAC([]byte("input\n" + value.Text(val))))
		}
	}
	text, err := value.Encode([]any{spec.Catalog.Digest, spec.Header.Name, spec.Origins.Source, spec.Header.Profile, inputs})
	return journal.Digest(text), err
}
