package sigv4

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/lang/catalog"
)

func TestSigning(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/mcp" {
			assert.Equal(t, "arn:aws:iam::111122223333:role/ops", r.FormValue("RoleArn"))
			_, _ = io.WriteString(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASSUMED</AccessKeyId>
				<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
				</Credentials></AssumeRoleResult></AssumeRoleResponse>`)
			return
		}
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "{}", string(body))
		assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(body)), r.Header.Get("X-Amz-Content-Sha256"))
		w.Header().Set("Seen", r.Header.Get("Authorization"))
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "AMBIENT", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_ENDPOINT_URL_STS": server.URL,
	} {
		t.Setenv(name, value)
	}
	for role, key := range map[string]string{"": "AMBIENT", "arn:aws:iam::111122223333:role/ops": "ASSUMED"} {
		signed, err := Transport(t.Context(), catalog.SigV4{Service: "aws-mcp", Region: "eu-west-1", Role: role}, http.DefaultTransport)
		require.NoError(t, err)
		response, err := (&http.Client{Transport: signed}).Post(server.URL+"/mcp", "application/json", strings.NewReader("{}"))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Regexp(t, `^AWS4-HMAC-SHA256 Credential=`+key+`/\d{8}/eu-west-1/aws-mcp/aws4_request, `, response.Header.Get("Seen"))
	}
}
