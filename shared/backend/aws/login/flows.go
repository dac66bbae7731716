package login

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cognito "github.com/aws/aws-sdk-go-v2/service/cognitoidentityprovider"
	"github.com/aws/aws-sdk-go-v2/service/cognitoidentityprovider/types"
	"github.com/aws/smithy-go"
	"golang.org/x/oauth2"

	"writ/shared/backend/aws/stack"
)

// browserTime is how long a person has to sign in.
const browserTime = 10 * time.Minute

// Browser signs in by authorization code with PKCE. show has to send the person to an address.
func (l *Login) Browser(ctx context.Context, show func(address string)) error {
	callback, _ := url.Parse(stack.Callback)
	listener, err := net.Listen("tcp", "127.0.0.1:"+callback.Port())
	if err != nil {
		return fmt.Errorf("the browser has to come back to port %s; is another login waiting? %w", callback.Port(), err)
	}
	state, verifier, answers := rand.Text(), oauth2.GenerateVerifier(), make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: requestTime, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != callback.Path || r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the sign-in that Writ is waiting for.", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, "You can close this page and go back to the terminal.\n")
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }()
	ctx, cancel := context.WithTimeout(ctx, browserTime)
	defer cancel()
	defer func() { _ = server.Shutdown(ctx) }()

	show(l.config().AuthCodeURL(state, oauth2.S256ChallengeOption(verifier)))
	select {
	case answer := <-answers:
		if answer.Has("error") {
			return fmt.Errorf("the issuer refused: %s %s", answer.Get("error"), answer.Get("error_description"))
		}
		return l.keep(l.config().Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(verifier)))
	case <-ctx.Done():
		return fmt.Errorf("nobody signed in: %w", ctx.Err())
	}
}

// Password signs in to the deployment's own Cognito pool with no browser. ask
// gets the password and, when Cognito wants them, a new one and a one-time code.
func (l *Login) Password(ctx context.Context, user string, ask func(prompt string) (string, error)) error {
	if l.CognitoEndpoint == "" {
		return fmt.Errorf("%s signs people in at %s, which takes a browser; leave out --user", l.Env, l.Issuer)
	}
	if err := CheckURL(l.CognitoEndpoint); err != nil {
		return err
	}
	password, err := ask("Password")
	if err != nil {
		return err
	}
	pool := cognito.New(cognito.Options{Region: l.Region, BaseEndpoint: &l.CognitoEndpoint})
	first, err := pool.InitiateAuth(ctx, &cognito.InitiateAuthInput{
		AuthFlow: types.AuthFlowTypeUserPasswordAuth, ClientId: &l.ClientID, AuthParameters: map[string]string{"USERNAME": user, "PASSWORD": password},
	})
	if err != nil {
		return plain(err)
	}
	out := &cognito.RespondToAuthChallengeOutput{AuthenticationResult: first.AuthenticationResult, ChallengeName: first.ChallengeName, Session: first.Session}
	for out.AuthenticationResult == nil {
		answers := map[string]string{"USERNAME": user}
		switch out.ChallengeName {
		case types.ChallengeNameTypeNewPasswordRequired:
			answers["NEW_PASSWORD"], err = newPassword(ask)
		case types.ChallengeNameTypeSoftwareTokenMfa:
			answers["SOFTWARE_TOKEN_MFA_CODE"], err = ask("One-time code")
		default:
			err = fmt.Errorf("the pool asks for %s, which takes a browser; leave out --user", out.ChallengeName)
		}
		if err == nil {
			out, err = pool.RespondToAuthChallenge(ctx, &cognito.RespondToAuthChallengeInput{
				ClientId: &l.ClientID, ChallengeName: out.ChallengeName, Session: out.Session, ChallengeResponses: answers,
			})
		}
		if err != nil {
			return plain(err)
		}
	}
	return l.hold(aws.ToString(out.AuthenticationResult.IdToken), aws.ToString(out.AuthenticationResult.RefreshToken))
}

func newPassword(ask func(string) (string, error)) (string, error) {
	password, err := ask("New password (12 or more characters, with upper and lower case, a digit and a symbol)")
	if err != nil {
		return "", err
	}
	again, err := ask("New password again")
	if err == nil && again != password {
		err = errors.New("the two passwords differ")
	}
	return password, err
}

// plain keeps only Cognito's own words of a refusal.
func plain(err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return errors.New(refusal.ErrorMessage())
	}
	return err
}
