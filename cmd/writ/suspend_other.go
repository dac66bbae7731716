//go:build !unix

package main

import "writ/shared/backend/local"

// suspendBetweenCommits has nothing to do where a terminal cannot suspend a process.
func suspendBetweenCommits(*local.Deployment) {}
