package scenario_test

import (
	"context"
	"testing"

	"writ/shared/backend/local"
	"writ/shared/backend/local/localtest"
	"writ/shared/base/secret"
	"writ/shared/connect/model"
	"writ/shared/connect/model/providers"
	"writ/shared/lang/catalog"
	"writ/shared/service/api"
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
