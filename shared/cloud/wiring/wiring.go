// Package wiring picks the vendor adapters that several functions share. It is
// apart from package cloud so that the router and the reconciler link none of them.
package wiring

import (
	"context"

	"writ/shared/catalog"
	"writ/shared/cloud"
	"writ/shared/memory"
	"writ/shared/model"
	"writ/shared/model/providers"
	"writ/shared/tools"
	httptool "writ/shared/tools/http"
	"writ/shared/tools/sigv4"
	sqltool "writ/shared/tools/sql"
)

// Pool reaches servers with the function's role and secrets.
func Pool(f *cloud.Function) *tools.Pool {
	return tools.NewPool(tools.Options{
		Secrets: f.Secrets, Log: f.Log, SigV4: sigv4.Transport,
		Builtins: map[string]tools.Builtin{"sql": sqltool.Builtin, "http": httptool.Builtin, memory.Name: memory.Builtin},
	})
}

// Models opens an environment's models with the function's role and secrets.
func Models(f *cloud.Function) cloud.Models {
	return func(ctx context.Context, env *catalog.Environment) (model.Model, model.Embedder, error) {
		return providers.Open(ctx, env, f.Secrets)
	}
}
