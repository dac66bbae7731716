package main

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	gateway "github.com/aws/aws-cdk-go/awscdk/v2/awsapigateway"
	cognito "github.com/aws/aws-cdk-go/awscdk/v2/awscognito"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/jsii-runtime-go"

	"writ/shared/backend/aws/stack"
	"writ/shared/lang/policy"
)

const stage = "writ"

// accessLog leaves out the query, which can hold a person's words.
const accessLog = `{"request":"$context.requestId","ip":"$context.identity.sourceIp","iam":"$context.identity.userArn",` +
	`"time":"$context.requestTime","method":"$context.httpMethod","path":"$context.path","status":"$context.status",` +
	`"millis":"$context.responseLatency","trace":"$context.xrayTraceId"}`

func (d *deployment) addAPI() gateway.RestApi {
	api := gateway.NewRestApi(d.stack, new("API"), &gateway.RestApiProps{
		RestApiName: new(d.config.Name()), EndpointTypes: &[]gateway.EndpointType{gateway.EndpointType_REGIONAL},
		BinaryMediaTypes: jsii.Strings("image/*", "font/*", "application/octet-stream"),
		// The role is one setting for the whole Region, which other APIs may rely on.
		CloudWatchRole: new(true), CloudWatchRoleRemovalPolicy: awscdk.RemovalPolicy_RETAIN,
		DeployOptions: &gateway.StageOptions{
			StageName: new(stage), TracingEnabled: new(true), LoggingLevel: gateway.MethodLoggingLevel_ERROR,
			ThrottlingRateLimit: new(float64(d.rate)), ThrottlingBurstLimit: new(float64(min(2*d.rate, 5000))),
			AccessLogDestination: gateway.NewLogGroupLogDestination(d.logGroup("API")), AccessLogFormat: gateway.AccessLogFormat_Custom(new(accessLog)),
		},
	})
	api.Node().TryRemoveChild(new("Endpoint"))
	d.config.Domain = d.env.URL
	// Naming the stage, not referring to it, lets the router and the sign-in client know the URL without a cycle.
	d.config.URL = fmt.Sprintf("https://%s.execute-api.%s.%s/%s", *api.RestApiId(), d.config.Region, *d.stack.UrlSuffix(), stage)
	return api
}

// route sends every path to the router.
func (d *deployment) route(api gateway.RestApi) {
	options := &gateway.LambdaIntegrationOptions{AllowTestInvoke: new(false)}
	if d.streaming {
		options.ResponseTransferMode, options.Timeout = gateway.ResponseTransferMode_STREAM, minutes(15)
	}
	router := gateway.NewLambdaIntegration(d.functions[stack.Router], options)
	const why = "The router verifies bearer tokens itself, since they may be Cognito's, another issuer's or Writ's own, and health and sign-in are open."
	for _, resource := range []gateway.IResource{api.Root(), api.Root().AddResource(new("{proxy+}"), nil)} {
		method := resource.AddMethod(new("ANY"), router, nil)
		excuse(method, "APIG4", why)
		excuse(method, "COG4", why)
	}
	signed := api.Root().AddResource(new(strings.TrimPrefix(stack.IAMPrefix, "/")), nil).AddResource(new("{proxy+}"), nil).
		AddMethod(new("ANY"), router, &gateway.MethodOptions{AuthorizationType: gateway.AuthorizationType_IAM})
	excuse(signed, "COG4", "This prefix takes SigV4, and a method has one kind of authorization.")
	excuse(api, "APIG2", "The router checks each request against its OpenAPI schema; a proxy method has no model to check against.")
	excuse(api, "APIG3", "A web ACL has a monthly price and rules of the owner's choosing; the stage is throttled, and one can be attached to it.")
	excuse(api.Node().FindChild(new("CloudWatchRole")), "IAM4", "API Gateway requires this managed policy of the role that writes its logs.")
}

func (d *deployment) logGroup(id string) awslogs.LogGroup {
	return awslogs.NewLogGroup(d.stack, new(id+"Logs"), &awslogs.LogGroupProps{Retention: awslogs.RetentionDays_THREE_MONTHS, RemovalPolicy: retain})
}

// addSignIn makes a Cognito pool, unless the environment names an issuer.
func (d *deployment) addSignIn() {
	c := &d.config
	if s := d.env.SignIn; s != nil {
		c.Issuer, c.ClientID, c.GroupsClaim = s.Issuer, s.ClientID, s.GroupsClaim
		return
	}
	mfa := cognito.Mfa_OPTIONAL
	if d.mfa {
		mfa = cognito.Mfa_REQUIRED
	}
	pool := cognito.NewUserPool(d.stack, new("People"), &cognito.UserPoolProps{
		UserPoolName: new(c.Name()), RemovalPolicy: retain, SelfSignUpEnabled: new(false),
		SignInAliases: &cognito.SignInAliases{Email: new(true)}, SignInCaseSensitive: new(false),
		// A person is their address: one who could change it could approve their own run.
		StandardAttributes: &cognito.StandardAttributes{Email: &cognito.StandardAttribute{Required: new(true), Mutable: new(false)}},
		PasswordPolicy: &cognito.PasswordPolicy{
			MinLength: new(12.0), RequireLowercase: new(true), RequireUppercase: new(true), RequireDigits: new(true), RequireSymbols: new(true),
		},
		Mfa: mfa, MfaSecondFactor: &cognito.MfaSecondFactor{Otp: new(true), Sms: new(false)},
		AccountRecovery: cognito.AccountRecovery_EMAIL_ONLY,
		UserInvitation: &cognito.UserInvitationConfig{
			EmailSubject: new("You are invited to Writ (" + c.Env + ")"),
			EmailBody:    new("Run: writ login --env " + c.Env + " --url " + c.URL + "<br>Sign in as {username} with the temporary password {####}"),
		},
	})
	excuse(pool, "COG2", "TOTP is required with -c mfa=required. It is not by default, because a first sign-in then needs a browser.")
	for _, rule := range []string{"COG3", "COG8"} {
		excuse(pool, rule, "Threat protection needs the Plus plan, which is priced per user; nobody can sign up to this pool.")
	}
	for _, group := range []string{policy.Admins, policy.Approvers} {
		pool.AddGroup(&group, &cognito.UserPoolGroupOptions{GroupName: &group})
	}
	// The prefix has to be unique in the Region, and may not hold words such as "aws".
	prefix := fmt.Sprintf("writ-%s-%.4x", c.Account, sha256.Sum256([]byte(c.Env)))
	pool.AddDomain(new("Domain"), &cognito.UserPoolDomainOptions{CognitoDomain: &cognito.CognitoDomainOptions{DomainPrefix: &prefix}})

	home := []string{c.URL + "/"}
	if d.env.URL != "" {
		home = append(home, strings.TrimSuffix(d.env.URL, "/")+"/")
	}
	client := pool.AddClient(new("Client"), &cognito.UserPoolClientOptions{
		AuthFlows: &cognito.AuthFlow{UserPassword: new(true)}, PreventUserExistenceErrors: new(true),
		OAuth: &cognito.OAuthSettings{
			Flows:        &cognito.OAuthFlows{AuthorizationCodeGrant: new(true)},
			Scopes:       &[]cognito.OAuthScope{cognito.OAuthScope_OPENID(), cognito.OAuthScope_EMAIL(), cognito.OAuthScope_PROFILE()},
			CallbackUrls: jsii.Strings(slices.Concat(home, []string{stack.Callback})...), LogoutUrls: jsii.Strings(home...),
		},
	})
	c.UserPool, c.ClientID, c.GroupsClaim = *pool.UserPoolId(), *client.UserPoolClientId(), "cognito:groups"
	c.Issuer = fmt.Sprintf("https://cognito-idp.%s.%s/%s", c.Region, *d.stack.UrlSuffix(), c.UserPool)
	d.output("UserPool", c.UserPool)
}
