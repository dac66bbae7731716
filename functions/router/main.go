// The router function serves Writ's HTTP API behind API Gateway.
package main

import (
	"net/http"
	"strings"

	"github.com/aws/aws-lambda-go/lambda"

	"writ/shared/api"
	"writ/shared/auth"
	"writ/shared/cloud"
	"writ/shared/cloud/gateway"
	"writ/shared/httpapi"
)

func main() {
	d := cloud.LoadDeployment()
	if d.Buffered {
		lambda.Start(gateway.Buffered(handler(d)))
	} else {
		lambda.Start(gateway.Streamed(handler(d), d.Log))
	}
}

// handler mounts all that the deployment serves. API Gateway passes on every path.
func handler(d *cloud.Deployment) http.Handler {
	issuer := &auth.OIDC{Issuer: d.Issuer, ClientID: d.ClientID, GroupsClaim: d.GroupsClaim}
	signIn := api.SignIn{Env: d.Env, Region: d.Region}
	if d.UserPool != "" {
		signIn.CognitoEndpoint = strings.TrimSuffix(d.Issuer, "/"+d.UserPool)
		// AWS_ENDPOINT_URL moves Cognito as it does every other service.
		if endpoint := d.AWS.BaseEndpoint; endpoint != nil {
			signIn.CognitoEndpoint, issuer.Discovery = *endpoint, *endpoint+"/"+d.UserPool
		}
	}
	server := httpapi.New(d.Service, gateway.Authenticate(httpapi.Bearer(issuer.Either(d.Service.Credentials()))), d.Log)
	server.ServeSignIn(signIn, issuer)
	return server
}
