package scenario_test

import (
	"testing"

	"writ/shared/api"
	"writ/shared/local"
	"writ/shared/local/localtest"
	"writ/shared/secret"
	"writ/test/scenario"
)

var embedded = scenario.Engine{Env: "test", Generated: 60, Deploy: func(t *testing.T, files map[string][]byte, secrets map[string]string) api.Service {
	return localtest.Open(t, files, local.Options{Env: "test", Secrets: secret.NewVault(localtest.Secrets(secrets))}).Service
}}

func TestEmbeddedEngine(t *testing.T) { scenario.Run(t, embedded) }
