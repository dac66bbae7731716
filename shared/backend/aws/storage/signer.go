package storage

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"writ/shared/base/journal"
)

// Signer seals with a P-256 key in KMS, and authenticates entries with a key
// that it holds, since a call to KMS for each would be slow.
type Signer struct {
	kms    *kms.Client
	keyID  string
	macKey []byte
	public atomic.Pointer[[]byte]
}

var _ journal.Signer = (*Signer)(nil)

// OpenSigner reads the key for MACs from a secret.
func OpenSigner(ctx context.Context, config aws.Config, keyID, macSecret string) (*Signer, error) {
	macKey, err := NewSecrets(config, "").Get(ctx, macSecret)
	if err != nil {
		return nil, fmt.Errorf("the journal cannot be read without its key: %w", err)
	}
	return &Signer{kms: kms.NewFromConfig(config), keyID: keyID, macKey: []byte(macKey)}, nil
}

// MAC implements journal.Signer.
func (s *Signer) MAC(data []byte) []byte {
	mac := hmac.New(sha256.New, s.macKey)
	mac.Write(data)
	return mac.Sum(nil)
}

// Sign implements journal.Signer.
func (s *Signer) Sign(ctx context.Context, digest []byte) ([]byte, error) {
	out, err := s.kms.Sign(ctx, &kms.SignInput{
		KeyId: &s.keyID, Message: digest, MessageType: types.MessageTypeDigest, SigningAlgorithm: types.SigningAlgorithmSpecEcdsaSha256,
	})
	if err != nil {
		return nil, err
	}
	return out.Signature, nil
}

// PublicKey implements journal.Signer.
func (s *Signer) PublicKey(ctx context.Context) ([]byte, error) {
	if known := s.public.Load(); known != nil {
		return *known, nil
	}
	out, err := s.kms.GetPublicKey(ctx, &kms.GetPublicKeyInput{KeyId: &s.keyID})
	if err != nil {
		return nil, err
	}
	s.public.Store(&out.PublicKey)
	return out.PublicKey, nil
}
