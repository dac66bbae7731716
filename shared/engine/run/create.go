package run

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"fmt"
	"maps"
	"strings"
	"time"

	"writ/shared/base/auth"
	"writ/shared/base/journal"
	"writ/shared/base/value"
	"writ/shared/connect/model"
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

// Origins is where a run that nobody named came from. It expires with the run's values.
type Origins struct {
	Request     string
	Source      string
	Explanation string
}

// Origins reads a run's start entry.
func (e *Entry) Origins() Origins {
	d, _ := e.Data()
	fields, _ := d.Args.(map[string]any)
	text := func(name string) string { s, _ := fields[name].(string); return s }
	return Origins{Request: text("request"), Source: text("source"), Explanation: text("explanation")}
}

// Spec is a run to be created. Create fills in the header's version, catalog, plan and risk.
type Spec struct {
	ID      string
	Header  Header
	Plan    *plan.Plan
	Catalog *catalog.Catalog
	Inputs  map[string]any
	Origins Origins
	Consent
	// Planning is what it cost to arrive at the plan.
	Planning model.Usage
}

// Consent is who opens an epoch, and what they agree to beforehand.
type Consent struct {
	By         auth.Principal
	Yes        bool
	BreakGlass string
}

func (c Consent) facts() Facts { return Facts{By: &c.By, Yes: c.Yes, BreakGlass: c.BreakGlass} }

// OpenTable has a record for each epoch of a run that has not been wound up.
// It is how a run that nobody is driving gets found.
const OpenTable = "open"

// Open is a record of OpenTable. The fields after Since are the engine's.
type Open struct {
	Run   string `json:"run"`
	Epoch int    `json:"epoch"`
	// Started is when the run began, and Since when the epoch did.
	Started time.Time `json:"started"`
	Since   time.Time `json:"since"`
	// Driver starts out as the owner that opened the epoch.
	Driver string `json:"driver,omitempty"`
	// Due is when the run next needs a driver, in Unix milliseconds.
	Due   int64 `json:"due"`
	Wakes int   `json:"wakes,omitempty"`
}

// OpenKey is the key of an epoch's record in OpenTable.
func OpenKey(run string, epoch int) string { return fmt.Sprintf("%s/%d", run, epoch) }

// Opening gives the record that an epoch begins with.
func (s *Snapshot) Opening(at time.Time) journal.Change {
	return journal.Put(OpenTable, OpenKey(s.ID, s.Epoch), Open{Run: s.ID, Epoch: s.Epoch, Started: s.Started, Since: at, Driver: s.Engine.Owner()})
}

// Abandoned reports whether the driver of a run has died.
func (s *Snapshot) Abandoned(id string) (abandoned bool) {
	s.Fail(journal.Each(s.Ctx, s.Journal.Store, journal.Query{Table: OpenTable, Prefix: id}, func(_ journal.Record, o Open) error {
		abandoned = o.Driver != "" && !s.Engine.Alive(o.Driver)
		return nil
	}))
	return abandoned
}

// Create stores a run and starts it. If its id is taken, it gives that run
// instead, with created false. A plan that policy is sure to deny is stored
// closed, so the attempt is on record and nothing of it runs.
func (rs *Runs) Create(ctx context.Context, spec Spec) (r *Run, created bool, err error) {
	h := spec.Header
	h.Version, h.Env, h.Catalog, h.Commit, h.Written = FormatVersion, rs.Env, spec.Catalog.Digest, spec.Catalog.Commit, spec.Origins.Source != ""
	if h.Plan, err = rs.digest(spec); err != nil {
		return nil, false, err
	}
	if r, err = rs.assemble(spec.ID, h, spec.By, rs.Clock.Now().UTC().Truncate(time.Microsecond), spec.Catalog, spec.Plan); err != nil {
		return nil, false, err
	}
	s := r.Read(ctx, 0)
	data := Data{Value: spec.Inputs}
	if o := spec.Origins; o != (Origins{}) {
		data.Args = map[string]any{"request": o.Request, "source": o.Source, "explanation": o.Explanation}
	}
	start := s.newAt(Key("", KindStart), r.Started, Facts{}, s.encode(data))

	// The preview reads the inputs from a start entry that is not final yet.
	s.listed, s.staged = true, []*Entry{start}
	preview := s.Preview(s.Judge(), false)
	s.listed, s.staged = false, nil
	r.Header.Risk, r.Header.Free = preview.Risk, preview.Free()

	facts := spec.facts()
	if facts.Header = &r.Header; spec.Planning != (model.Usage{}) {
		facts.Usage = &Usage{Usage: spec.Planning}
	}
	start = s.newAt(start.Key, r.Started, facts, start.Raw.Value)
	r.last = start.At
	b := Batch{Entries: []*Entry{start}, Changes: []journal.Change{s.Opening(start.At)}, first: true}
	if !h.Dry {
		b.Changes = append(b.Changes, s.summary(nil))
		if denied := preview.Denied(); denied != nil {
			b.Entries = append(b.Entries, s.New(Key("", KindClose, 0), Facts{Status: Denied, Step: denied.Path}, Data{Error: denied.Denied}))
		}
	}
	if spec.BreakGlass != "" {
		b.Changes = append(b.Changes, s.Notices(NoticeBreakGlass, start.Key, spec.By.Name()+" broke the glass: "+spec.BreakGlass)...)
	}
	if !s.Commit(b) {
		if s.err != nil {
			return nil, false, s.err
		}
		r, err = rs.Open(ctx, spec.ID)
		return r, false, err
	}
	r = rs.share(r)
	s.launch(r, start)
	return r, true, nil
}

// launch never fails: the run is stored, and whatever repairs runs will start it.
func (s *Snapshot) launch(r *Run, opener *Entry) {
	ctx := context.WithoutCancel(s.Ctx)
	if err := s.Engine.Start(ctx, r, s.Epoch); err != nil {
		s.Log.Error("the run is stored but has not started yet", "run", s.ID, "error", err)
	}
	if err := s.Journal.Anchor(ctx, opener.Raw); err != nil {
		s.Log.Error("the run has no anchor until it is sealed", "run", s.ID, "error", err)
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

// Resolve gives the id of the one run, among the latest, that has a prefix.
func (rs *Runs) Resolve(ctx context.Context, prefix string) (string, error) {
	if len(prefix) >= IDLength {
		return prefix, nil
	}
	var ids []string
	for _, q := range []journal.Query{{Table: SummaryTable, Descending: true, Limit: 2000}, {Table: OpenTable, Prefix: prefix}} {
		records, err := rs.Journal.Store.Records(ctx, q)
		if err != nil {
			return "", err
		}
		for _, r := range records {
			id := r.Key[:IDLength]
			if q.Table == SummaryTable {
				id = r.Key[len(r.Key)-IDLength:]
			}
			if prefix != "" && strings.HasPrefix(id, prefix) && (len(ids) == 0 || id != ids[0]) {
				ids = append(ids, id)
			}
		}
	}
	switch len(ids) {
	case 0:
		return "", Refuse(ErrNotFound, "no recent run has an id that starts with %q; `writ runs` lists them", prefix)
	case 1:
		return ids[0], nil
	}
	return "", Refuse(ErrInvalid, "several runs have an id that starts with %q; give more of it", prefix)
}
