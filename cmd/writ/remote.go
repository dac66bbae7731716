package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"writ/shared/backend/aws/login"
	"writ/shared/lang/catalog"
	"writ/shared/service/api"
	"writ/shared/surface/client"
)

// useIAM is the flag --iam.
var useIAM bool

func remoteFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&useIAM, "iam", false, "with --env, sign requests with your AWS credentials")
}

// discover asks the deployment how to sign in. With --iam, its stack can say where it is.
func (a *app) discover(ctx context.Context, address string) (l *login.Login, err error) {
	if address == "" && useIAM {
		address, err = login.StackURL(ctx, a.env)
	}
	if err == nil {
		l, err = login.Discover(ctx, a.env, address)
	}
	if err != nil {
		return nil, refusef("%v", err)
	}
	l.IAM = useIAM
	return l, nil
}

// connect reaches the deployment that --env names.
func connect(ctx context.Context, a *app) (api.Service, error) {
	address, saved, err := a.address()
	if err != nil {
		return nil, err
	}
	token := os.Getenv("WRIT_TOKEN")
	switch {
	case useIAM:
		if saved, err = a.discover(ctx, address); err != nil {
			return nil, err
		}
	case address == "":
		return nil, refusef("nothing says where %s is; run `writ login --env %s --url URL`, or set WRIT_URL and WRIT_TOKEN", a.env, a.env)
	case token != "":
		if err := login.CheckURL(address); err != nil {
			return nil, refusef("%v", err)
		}
		return client.WithToken(address, token), nil
	case saved == nil || saved.URL != address:
		return nil, refusef("you are not signed in to %s; run `writ login --env %s`, or set WRIT_TOKEN", address, a.env)
	}
	return saved.Client(ctx)
}

// address says where the deployment is, or is empty. A login's URL stands only
// while the workspace says what it did then, since another workspace may well
// have an environment of the same name.
func (a *app) address() (address string, saved *login.Login, err error) {
	if saved, err = login.Load(a.env); err != nil {
		return "", nil, refusef("%v", err)
	}
	if address = a.declaredURL(); saved != nil && (address == "" || address == saved.Declared) {
		address = saved.URL
	}
	return strings.TrimSuffix(cmp.Or(os.Getenv("WRIT_URL"), address), "/"), saved, nil
}

// declaredURL reads the environment's file alone, so a workspace that does not check is no hindrance.
func (a *app) declaredURL() string {
	root, err := a.root()
	if err != nil {
		return ""
	}
	name := "registry/environments/" + a.env + ".yaml"
	text, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		return ""
	}
	if c, _ := catalog.Parse(map[string][]byte{name: text}); c.Environments[a.env] != nil {
		return c.Environments[a.env].URL
	}
	return ""
}
