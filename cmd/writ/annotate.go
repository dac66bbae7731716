package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"writ/shared/base/value"
	"writ/shared/lang/playbook"
)

var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// annotate marks lines of a pull request, in GitHub Actions only. It writes to
// standard error, which the runner reads too, so that standard output can be kept.
func (a *app) annotate(root string, found playbook.Diagnostics) {
	if os.Getenv("GITHUB_ACTIONS") != "true" {
		return
	}
	prefix, err := filepath.Rel(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), root), root)
	if err != nil {
		prefix = "."
	}
	for _, d := range found {
		command := "error"
		if d.Warning {
			command = "warning"
		}
		if d.File != "" {
			command += fmt.Sprintf(" file=%s,line=%d,col=%d", escapeProperty.Replace(filepath.ToSlash(filepath.Join(prefix, d.File))), max(1, d.Line), max(1, d.Column))
		}
		fmt.Fprintf(os.Stderr, "::%s::%s\n", command, escapeMessage.Replace(value.Printable(d.Message)))
	}
}
