package journal

import (
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
)

// Proof is the result of checking one run.
type Proof struct {
	Run     string `json:"run"`
	Entries int    `json:"entries"`
	Seals   int    `json:"seals"`
	// Unsealed counts authentic entries that were written after the last seal.
	Unsealed int      `json:"unsealed"`
	Faults   []string `json:"faults,omitempty"`
}

func (p *Proof) faultf(format string, args ...any) {
	p.Faults = append(p.Faults, fmt.Sprintf(format, args...))
}

// ExpiredKey is the key of the entry that comes before a run's values are deleted.
const ExpiredKey = "#expired"

// Verify checks a run's entries against their MACs, its seals and its anchors.
// The anchors must have been listed before the call.
func (j *Journal) Verify(ctx context.Context, run string, anchors []Anchor) (Proof, error) {
	publicKey, err := j.Signer.PublicKey(ctx)
	if err != nil {
		return Proof{}, err
	}
	entries, err := j.Store.List(ctx, run, "")
	if err != nil {
		return Proof{}, err
	}
	if len(entries) == 0 {
		return Proof{Run: run, Faults: []string{"the run was deleted: the journal holds nothing of it"}}, nil
	}
	p := checkSeals(run, entries, publicKey)
	hashes := make(map[string]string, len(entries))
	for _, e := range entries {
		hashes[e.Key] = hex.EncodeToString(e.Hash())
		if fault := j.fault(e); fault != "" {
			p.faultf("%s", fault)
		}
	}
	if i := slices.IndexFunc(entries, func(e *Entry) bool { return e.Digest != "" && e.Value == nil }); i >= 0 {
		if expired, err := j.Store.Get(ctx, run, []string{ExpiredKey}); err != nil {
			return p, err
		} else if len(expired) == 0 {
			p.faultf("the value of entry %q was removed before it had expired", entries[i].Key)
		}
	}
	for _, a := range anchors {
		switch hashes[a.Key] {
		case a.Hash:
		case "":
			p.faultf("the run was shortened: entry %q is anchored but missing", a.Key)
		default:
			p.faultf("entry %q differs from its anchor", a.Key)
		}
	}
	return p, nil
}

func checkSeals(run string, entries []*Entry, publicKey []byte) Proof {
	seals, open := split(entries)
	p := Proof{Run: run, Entries: len(entries), Seals: len(seals)}
	var previous *Entry
	for n, e := range seals {
		var s seal
		if e.Key != sealKey(n) || json.Unmarshal(e.Facts, &s) != nil {
			p.faultf("seal %d is missing or damaged", n)
			break
		}
		var covered []*Entry
		for mark := range slices.Chunk(s.Marks, markSize) {
			if found := open[string(mark)]; found != nil {
				covered = append(covered, found)
				delete(open, string(mark))
			}
		}
		if lost := len(s.Marks)/markSize - len(covered); lost > 0 {
			p.faultf("%d of the entries under seal %d were removed or edited", lost, n)
		} else if !signed(publicKey, sealed(run, e.Key, e.At, previous, covered), s.Signature) {
			p.faultf("the signature of seal %d does not match", n)
		}
		previous = e
	}
	p.Unsealed = len(open)
	return p
}

func signed(publicKey, digest, signature []byte) bool {
	parsed, _ := x509.ParsePKIXPublicKey(publicKey)
	switch key := parsed.(type) {
	case ed25519.PublicKey:
		return ed25519.Verify(key, digest, signature)
	case *ecdsa.PublicKey:
		return ecdsa.VerifyASN1(key, digest, signature)
	}
	return false
}

// Bundle is a run's entries, without their values, signed as a whole so that
// it can be checked with the public key alone.
type Bundle struct {
	Version   int      `json:"version"`
	Run       string   `json:"run"`
	Entries   []*Entry `json:"entries"`
	Signature []byte   `json:"signature"`
}

const bundleVersion = 1

func (b *Bundle) digest() []byte {
	h := sha256.New()
	h.Write(fmt.Appendf(nil, "writ bundle %d\n%s\n", b.Version, b.Run))
	for _, e := range b.Entries {
		h.Write(e.Hash())
	}
	return h.Sum(nil)
}

// Export signs a run's entries. It refuses a run that does not verify.
func (j *Journal) Export(ctx context.Context, run string) (*Bundle, error) {
	anchors, err := j.Anchors.List(ctx, run)
	if err != nil {
		return nil, err
	}
	proof, err := j.Verify(ctx, run, anchors)
	if err != nil {
		return nil, err
	}
	if len(proof.Faults) > 0 {
		return nil, fmt.Errorf("%w: run %s: %s", ErrTampered, run, proof.Faults[0])
	}
	b := &Bundle{Version: bundleVersion, Run: run}
	if b.Entries, err = j.List(ctx, run, ""); err != nil {
		return nil, err
	}
	Sort(b.Entries)
	b.Signature, err = j.Signer.Sign(ctx, b.digest())
	return b, err
}

// Verify checks a bundle offline against a public key in PKIX form.
func (b *Bundle) Verify(publicKey []byte) Proof {
	if b.Version != bundleVersion || slices.Contains(b.Entries, nil) {
		return Proof{Run: b.Run, Faults: []string{fmt.Sprintf("not an export of version %d", bundleVersion)}}
	}
	for _, e := range b.Entries {
		// Marshalling compacts, which undoes any pretty-printing of the file.
		e.Facts, _ = json.Marshal(e.Facts)
	}
	p := checkSeals(b.Run, b.Entries, publicKey)
	if !signed(publicKey, b.digest(), b.Signature) {
		p.faultf("the export was changed, or was signed with another key")
	}
	return p
}
