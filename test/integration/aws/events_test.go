//go:build integration

package aws

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/stretchr/testify/assert"

	"writ/shared/backend/aws/stack"
)

// event reads a sample event, for a run of this stack. More gives further replacements.
func (s *suite) event(t *testing.T, name, id string, more ...string) []byte {
	own := append(more, "0123456789abcdef", id, "CATALOG-DIGEST", must(s.Catalogs.Current(t.Context())).Digest, "CATALOG-BUCKET", s.DataBucket,
		"111122223333:execution:writ-dev_", s.Account+":execution:"+s.MachinePrefix())
	return []byte(strings.NewReplacer(own...).Replace(string(must(os.ReadFile(filepath.Join(root, "events", name+".json"))))))
}

// events runs the samples that duplicates and repairs do not.
func (s *suite) events(t *testing.T) {
	s.publish(t, "kept", waiting("kept"))
	send := func(function, name string, more ...string) string {
		return s.invoke(t, function, s.event(t, name, "", more...))
	}
	assert.Contains(t, send(s.FunctionName(stack.Router), "router"), "iam:arn:aws:iam::111122223333:user/ci")
	assert.Contains(t, send(s.ServerFunction("vault"), "server"), "sample")
	send(s.FunctionName(stack.Reconciler), "reconciler")

	answer := make(chan []byte, 1)
	cloudFormation := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { answer <- must(io.ReadAll(r.Body)) }))
	defer cloudFormation.Close()
	send(s.FunctionName(stack.Setup), "setup", "https://cloudformation-response.example.com/", cloudFormation.URL)
	assert.Contains(t, string(<-answer), `"Status":"SUCCESS"`)

	kept := s.play(t, s.Service, "kept")
	s.parked(t, kept)
	before := len(s.machines(t))
	send(s.FunctionName(stack.Reconciler), "reconciler-sweep")
	assert.Less(t, len(s.machines(t)), before)
	kept.Signal("go", "1")
	s.wroteOnce(t, kept)

	// The emulator's gateway cannot stream, so the router's stream is read straight from the function.
	streaming := s.Config
	streaming.Buffered = false
	must(s.lambda.UpdateFunctionConfiguration(t.Context(), &lambda.UpdateFunctionConfigurationInput{
		FunctionName: new(s.FunctionName(stack.Router)),
		Environment: &types.Environment{Variables: map[string]string{
			stack.Variable: string(must(json.Marshal(streaming))), "AWS_SDK_UA_APP_ID": s.FunctionName(stack.Router),
		}},
	}))
	assert.Regexp(t, `statusCode\\?":200.*(\\u0000|\x00){8}.*user/ci`, send(s.FunctionName(stack.Router), "router"))
}
