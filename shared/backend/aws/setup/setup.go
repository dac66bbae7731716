// Package setup is the custom resource that makes a new stack usable: it
// publishes the first catalog and invites the first admins.
package setup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	cognito "github.com/aws/aws-sdk-go-v2/service/cognitoidentityprovider"
	"github.com/aws/aws-sdk-go-v2/service/cognitoidentityprovider/types"

	backend "writ/shared/backend/aws"
	"writ/shared/backend/aws/stack"
	"writ/shared/backend/aws/storage"
	"writ/shared/lang/catalog"
)

// Handler takes the properties Bucket and Key, which locate an encoded catalog,
// and Publish, a time: a catalog that was published before it is replaced. A rollback
// of the stack repeats old properties, and must not bring an old catalog back.
// Deleting the resource leaves everything as it is.
func Handler(f *backend.Function) cfn.CustomResourceFunction {
	return func(ctx context.Context, e cfn.Event) (string, map[string]any, error) {
		if e.RequestType == cfn.RequestDelete {
			return e.PhysicalResourceID, nil, nil
		}
		// A first repair syncs the triggers, and lets `writ doctor` find the reconciler alive.
		defer f.Hasten(ctx, stack.Reconciler, "repair")
		property := func(name string) string { text, _ := e.ResourceProperties[name].(string); return text }
		asked, _ := time.Parse(time.RFC3339Nano, property("Publish"))
		return f.Name(), nil, apply(ctx, f, storage.NewBucket(f.AWS, property("Bucket")), property("Key"), asked)
	}
}

func apply(ctx context.Context, f *backend.Function, assets storage.Bucket, key string, asked time.Time) error {
	content, err := assets.Get(ctx, key)
	if err != nil {
		return err
	}
	c, err := catalog.Decode(content)
	if err != nil {
		return err
	}
	env, err := c.Environment(f.Env)
	if err != nil {
		return err
	}
	history, err := f.Catalogs.History(ctx)
	if err == nil && (len(history) == 0 || history[0].At.Before(asked) && history[0].Digest != c.Digest) {
		c.Publisher = "cdk deploy"
		err = f.Catalogs.Publish(ctx, c, c.Publisher)
	}
	if err != nil || f.UserPool == "" {
		return err
	}
	pool := cognito.NewFromConfig(f.AWS)
	for _, email := range env.Admins {
		// The temporary password goes to the address, so whoever signs in has shown that it is theirs.
		_, err := pool.AdminCreateUser(ctx, &cognito.AdminCreateUserInput{
			UserPoolId: &f.UserPool, Username: &email, DesiredDeliveryMediums: []types.DeliveryMediumType{types.DeliveryMediumTypeEmail},
			UserAttributes: []types.AttributeType{{Name: new("email"), Value: &email}, {Name: new("email_verified"), Value: new("true")}},
		})
		if _, known := errors.AsType[*types.UsernameExistsException](err); err != nil && !known {
			return fmt.Errorf("inviting %s: %w", email, err)
		}
	}
	return nil
}
