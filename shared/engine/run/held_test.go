package run_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"

	"writ/shared/engine/run/runtest"
)

func TestADeploymentThatNobodyUsesLeavesMemory(t *testing.T) {
	d := runtest.New(t, oneWrite, "")
	started := weak.Make(d.Start(d.Process("first")))
	runtime.GC()
	assert.Nil(t, started.Value())
}
