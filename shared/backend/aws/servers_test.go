package aws

import (
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"writ/shared/backend/aws/awstest"
	"writ/shared/backend/aws/stack"
	"writ/shared/connect/tools"
	"writ/shared/connect/tools/toolstest"
	"writ/shared/lang/catalog"
)

func TestAFailedInvokeIsMadeOnceAndSaysWhetherItCanHaveRun(t *testing.T) {
	refuse := func(status int, code string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amzn-Errortype", code)
			w.WriteHeader(status)
		}
	}
	req := tools.Request{Catalog: &catalog.Catalog{Servers: map[string]*catalog.Server{"db": {AWS: &catalog.ServerAWS{}}}}, Server: "db", Tool: "drop"}
	for text, c := range map[string]struct {
		lambda http.HandlerFunc
		want   tools.Delivery
	}{
		"TooManyRequests":        {refuse(http.StatusTooManyRequests, "TooManyRequestsException"), tools.NotSent},
		"cdk deploy -c env=prod": {refuse(http.StatusNotFound, "ResourceNotFoundException"), tools.NotSent},
		"ServiceException":       {refuse(http.StatusInternalServerError, "ServiceException"), tools.Lost},
		"db.drop":                {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, tools.Lost},
		"timed out": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
			_, _ = io.WriteString(w, `{"errorMessage": "Task timed out"}`)
		}, tools.Lost},
	} {
		var invokes atomic.Int32
		sdk := awstest.Config(t, func(w http.ResponseWriter, r *http.Request) {
			invokes.Add(1)
			c.lambda(w, r)
		})
		_, err := (&servers{f: NewFunction(stack.Config{Env: "prod"}, sdk, slog.DiscardHandler)}).Call(t.Context(), req)
		failure := toolstest.Failed(t, err, c.want, text)
		assert.Equal(t, text == "TooManyRequests", failure.Throttled, text)
		if text == "TooManyRequests" {
			assert.EqualValues(t, 4, invokes.Load(), "Lambda said that it made none of them")
		} else {
			assert.EqualValues(t, 1, invokes.Load(), text)
		}
	}
}
