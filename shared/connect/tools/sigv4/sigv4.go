// Package sigv4 signs requests to servers that AWS IAM guards. It is apart from
// the package tools so that only programs which want it link the AWS SDK.
package sigv4

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"writ/shared/lang/catalog"
)

// Transport signs with the ambient credentials, or with those of the role that
// they assume. It fits tools.Options.SigV4.
func Transport(ctx context.Context, auth catalog.SigV4, next http.RoundTripper) (http.RoundTripper, error) {
	ambient, err := config.LoadDefaultConfig(ctx, config.WithRegion(auth.Region))
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration: %w", err)
	}
	credentials := ambient.Credentials
	if auth.Role != "" {
		credentials = aws.NewCredentialsCache(
			stscreds.NewAssumeRoleProvider(sts.NewFromConfig(ambient), auth.Role, func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "writ" }),
			func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	return &signer{next: next, credentials: credentials, v4: v4.NewSigner(), service: auth.Service, region: ambient.Region}, nil
}

type signer struct {
	next            http.RoundTripper
	credentials     aws.CredentialsProvider
	v4              *v4.Signer
	service, region string
}

func (s *signer) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	request = request.Clone(ctx)
	var body []byte
	if request.Body != nil && request.Body != http.NoBody {
		var err error
		body, err = io.ReadAll(request.Body)
		_ = request.Body.Close()
		if err != nil {
			return nil, err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	credentials, err := s.credentials.Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("get AWS credentials: %w", err)
	}
	// Proxies rewrite this header, which would break a signature that covered it.
	request.Header.Del("Connection")
	sum := sha256.Sum256(body)
	digest := hex.EncodeToString(sum[:])
	request.Header.Set("X-Amz-Content-Sha256", digest)
	if err := s.v4.SignHTTP(ctx, credentials, request, digest, s.service, s.region, time.Now()); err != nil {
		return nil, err
	}
	return s.next.RoundTrip(request)
}
