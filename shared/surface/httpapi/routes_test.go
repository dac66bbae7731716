package httpapi

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/auth"
	"writ/shared/service/api"
)

func TestWhatNeverReachesTheServiceIsRefusedInJSON(t *testing.T) {
	server := New(struct{ api.Service }{}, func(*http.Request) (auth.Principal, error) { return auth.Principal{}, nil }, slog.Default())
	long := strings.Repeat("x", 3000)
	for target, status := range map[string]int{
		"/v1/nothing":                  http.StatusNotFound,
		"/v1/runs/a/cancel":            http.StatusMethodNotAllowed,
		"/v1/runs/" + long:             http.StatusUnprocessableEntity,
		"/v1/runs?after=" + long:       http.StatusUnprocessableEntity,
		"/v1/runs/a/step?path=" + long: http.StatusUnprocessableEntity,
		"/v1/audit/verify?run=" + long: http.StatusUnprocessableEntity,
	} {
		w := httptest.NewRecorder()
		server.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
		var failure api.Error
		require.NoError(t, json.Unmarshal(w.Body.Bytes(), &failure), w.Body)
		assert.Equal(t, []int{status, status}, []int{w.Code, failure.Status}, failure.Message)
	}
}
