package scenario_test

import (
	"context"
	"testing"

	"writ/shared/api"
	"writ/shared/catalog"
	"writ/shared/local"
	"writ/shared/local/localtest"
	"writ/shared/model"
	"writ/shared/model/providers"
	"writ/shared/secret"
	"writ/test/scenario"
)

var embedded = scenario.Engine{Env: "test", Generated: 60, Deploy: func(t *testing.T, files map[string][]byte, secrets map[string]string) api.Service {
	vault := secret.NewVault(localtest.Secrets(secrets))
	models := func(ctx context.Context, env *catalog.Environment) (model.Model, model.Embedder, error) {
		return providers.Open(ctx, env, vault)
	}
	return localtest.Open(t, files, local.Options{Env: "test", Secrets: vault, Models: models}).Service
}}

func TestEmbeddedEngine(t *testing.T) { scenario.Run(t, embedded) }
