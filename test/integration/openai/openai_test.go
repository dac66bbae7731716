//go:build integration && unix

// Package openai has OpenAI's own Python client talk to `writ serve`.
package openai

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/test/integration/binary"
	"writ/test/manual"
)

func TestTheClientChatsStreamsAndReadsErrors(t *testing.T) {
	const python = "../../../.tools/openai/bin/python"
	require.FileExists(t, python, "run scripts/tools/openai.sh")
	writ, dir := binary.Init(t)
	token := binary.Output(t, writ, "-C", dir, "token", "create", "chat", "--client")
	url := binary.Serve(t, writ, dir)

	t.Log(binary.Output(t, python, "client.py", url, token, "which accounts are there?", "disable dormant accounts"))
	runs := binary.Output(t, writ, "-C", dir, "--json", "runs")
	assert.Equal(t, 2, strings.Count(runs, `"trigger": "chat"`), runs)

	for _, b := range manual.Read(t, "../../..").In(t, "python") {
		const address = "http://127.0.0.1:8080"
		require.Contains(t, b.Text, address, b.Where())
		program := "import sys; token = sys.argv[1]\n" + strings.ReplaceAll(b.Text, address, url) + "print(reply.choices[0].message.content)"
		assert.Contains(t, binary.Output(t, python, "-c", program, token), "succeeded", b.Where())
	}
}
