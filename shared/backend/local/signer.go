package local

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"sync"
)

// signer is an Ed25519 key in a file. The key for MACs derives from it.
type signer struct {
	key  ed25519.PrivateKey
	macs sync.Pool
}

// openSigner makes the key if there is none. The caller holds the directory's lock.
func openSigner(path string, mayCreate bool) (*signer, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && mayCreate {
		text, err = createKey(path)
	}
	if err != nil {
		return nil, fmt.Errorf("the journal cannot be read without its signing key: %w", err)
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, fmt.Errorf("%s is not a PEM file", path)
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, ok := parsed.(ed25519.PrivateKey)
	if !ok {
		return nil, fmt.Errorf("%s is not an Ed25519 key", path)
	}
	macKey := sha256.Sum256(append([]byte("writ mac 1\n"), key.Seed()...))
	return &signer{key: key, macs: sync.Pool{New: func() any { return hmac.New(sha256.New, macKey[:]) }}}, nil
}

func createKey(path string) ([]byte, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = f.Write(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return nil, err
	}
	return text, os.Rename(f.Name(), path)
}

func (s *signer) MAC(data []byte) []byte {
	mac := s.macs.Get().(hash.Hash)
	defer s.macs.Put(mac)
	mac.Reset()
	mac.Write(data)
	return mac.Sum(nil)
}

func (s *signer) Sign(_ context.Context, digest []byte) ([]byte, error) {
	return ed25519.Sign(s.key, digest), nil
}

func (s *signer) PublicKey(context.Context) ([]byte, error) {
	return x509.MarshalPKIXPublicKey(s.key.Public())
}
