// Package schemas embeds a JSON Schema for each kind of file in a workspace.
// They give editors completion; the parser, not they, decides what is valid,
// and a test keeps the two in step.
package schemas

import "embed"

// FS holds agent.json, environment.json, lock.json, playbook.json, policy.json, server.json and test.json.
//
//go:embed *.json
var FS embed.FS
