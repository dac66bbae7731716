package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"writ/shared/base/journal"
)

// TokenPrefix starts every token that Writ issues.
const TokenPrefix = "writ_"

const tokenTable = "tokens"

// Token describes an issued token. Only the token's hash is stored.
type Token struct {
	Name      string    `json:"name"`
	Principal Principal `json:"principal"`
	Creator   string    `json:"creator"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires,omitzero"`
}

// Tokens issues and checks bearer tokens.
type Tokens struct {
	Store  journal.Store
	Signer journal.Signer
}

// key is keyed, so that write access to the store is not enough to add a token.
func (t Tokens) key(token string) string {
	return fmt.Sprintf("%x", t.Signer.MAC([]byte("token\n"+token)))
}

// storedToken binds a description to its key.
type storedToken struct {
	Token
	MAC string `json:"mac"`
}

func (t Tokens) mac(key string, info Token) string {
	return t.key(key + string(journal.Put("", "", info).Value))
}

// Issue stores a new token and gives it.
func (t Tokens) Issue(ctx context.Context, info Token) (string, error) {
	token := TokenPrefix + rand.Text()
	key := t.key(token)
	return token, journal.Apply(ctx, t.Store, journal.Put(tokenTable, key, storedToken{info, t.mac(key, info)}))
}

// Verify gives the caller that a token stands for.
func (t Tokens) Verify(ctx context.Context, token string) (Principal, error) {
	key := t.key(token)
	info, stored, err := journal.Read[storedToken](ctx, t.Store, tokenTable, key)
	switch {
	case err != nil:
		return Principal{}, err
	case stored == nil || info.MAC != t.mac(key, info.Token):
		return Principal{}, fmt.Errorf("%w: the token is unknown or revoked; make one with `writ token create NAME`", ErrUnauthenticated)
	case !info.Expires.IsZero() && time.Now().After(info.Expires):
		return Principal{}, fmt.Errorf("%w: the token expired on %s", ErrUnauthenticated, info.Expires.Format(time.DateOnly))
	}
	return info.Principal, nil
}

// List gives the tokens that match.
func (t Tokens) List(ctx context.Context, match func(Token) bool) ([]Token, error) {
	tokens := []Token{}
	err := journal.Each(ctx, t.Store, journal.Query{Table: tokenTable}, func(_ journal.Record, info Token) error {
		if match(info) {
			tokens = append(tokens, info)
		}
		return nil
	})
	return tokens, err
}

// Revoke deletes the tokens that match, and counts them.
func (t Tokens) Revoke(ctx context.Context, match func(Token) bool) (n int, err error) {
	err = journal.Each(ctx, t.Store, journal.Query{Table: tokenTable}, func(r journal.Record, info Token) error {
		if !match(info) {
			return nil
		}
		n++
		return journal.Apply(ctx, t.Store, journal.Delete(tokenTable, r.Key))
	})
	return n, err
}
