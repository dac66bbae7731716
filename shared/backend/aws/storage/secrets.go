package storage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"github.com/hashicorp/golang-lru/v2/expirable"

	"writ/shared/base/secret"
)

// secretLife is how long a rotated secret's old value may still be used.
const secretLife = time.Minute

// Secrets is the secrets in Secrets Manager whose names have a prefix.
type Secrets struct {
	client *secretsmanager.Client
	prefix string
	known  *expirable.LRU[string, string]
}

var _ secret.Source = (*Secrets)(nil)

// NewSecrets reads nothing yet.
func NewSecrets(config aws.Config, prefix string) *Secrets {
	return &Secrets{client: secretsmanager.NewFromConfig(config), prefix: prefix, known: expirable.NewLRU[string, string](256, nil, secretLife)}
}

// Get implements secret.Source.
func (s *Secrets) Get(ctx context.Context, name string) (string, error) {
	if value, ok := s.known.Get(name); ok {
		return value, nil
	}
	id := s.prefix + name
	out, err := s.client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
	if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing {
		return "", fmt.Errorf("secret %q has no value: create %s in Secrets Manager", name, id)
	} else if err != nil {
		return "", fmt.Errorf("reading the secret %s: %w", id, err)
	}
	if aws.ToString(out.SecretString) == "" {
		return "", fmt.Errorf("the secret %s holds no text", id)
	}
	s.known.Add(name, *out.SecretString)
	return *out.SecretString, nil
}
