// Package scaffold writes the files of a new workspace.
package scaffold

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"writ/shared/connect/tools"
	"writ/shared/lang/catalog"
	"writ/shared/lang/workspace"
)

//go:embed all:template
var template embed.FS

// Init writes the files of a new workspace that dir lacks, and fills the
// example's database if there is none. It gives the files that it wrote.
func Init(ctx context.Context, dir string, pool *tools.Pool) ([]string, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(template, "template", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, "template/")], err = template.ReadFile(path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	written, err := workspace.Add(dir, files)
	// A clone has no database, and its first run leaves an empty one.
	if db, absent := os.Stat(filepath.Join(dir, "demo.db")); err != nil || absent == nil && db.Size() > 0 {
		return written, err
	}

	// The template's own entry is used, whatever the workspace's has become.
	const entry = "registry/servers/demo"
	c, found := catalog.Parse(map[string][]byte{entry + ".yaml": files[entry+".yaml"], entry + ".lock.json": files[entry+".lock.json"]})
	if err := found.Err(); err != nil {
		return written, err
	}
	fill := tools.Request{Catalog: c, Env: catalog.Local, Server: "demo", Tool: "execute", Args: map[string]any{"sql": string(files["demo.sql"])}}
	if _, err := pool.Call(ctx, fill); err != nil {
		return written, fmt.Errorf("filling demo.db: %w", err)
	}
	return append(written, "demo.db"), nil
}
