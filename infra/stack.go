package main

import (
	"cmp"
	"os"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"writ/shared/backend/aws/stack"
)

// deployment is the stack as it is being put together.
type deployment struct {
	options
	stack awscdk.Stack
	// config holds tokens, which CloudFormation resolves in each function's copy.
	config stack.Config
	needs  stack.Needs
	state
	functions map[string]awslambda.Function
}

func define(app awscdk.App, o options) (awscdk.Stack, error) {
	d := &deployment{options: o, needs: stack.NeedsOf(o.catalog, o.env), functions: map[string]awslambda.Function{}}
	d.config = stack.Config{Env: o.env.Name, HandOver: int64(o.handOver)}
	d.stack = awscdk.NewStack(app, new(d.config.Name()), &awscdk.StackProps{
		Description: new("Writ, environment " + o.env.Name),
		Tags:        &map[string]*string{"writ:env": &o.env.Name},
		Env: &awscdk.Environment{
			Account: optional(cmp.Or(o.env.Account, os.Getenv("CDK_DEFAULT_ACCOUNT"))),
			Region:  optional(cmp.Or(o.env.Region, os.Getenv("CDK_DEFAULT_REGION"))),
		},
	})
	d.config.Partition, d.config.Region, d.config.Account = *d.stack.Partition(), *d.stack.Region(), *d.stack.Account()

	d.addState()
	api := d.addAPI()
	d.addSignIn()
	d.addFunctions()
	d.allowTriggers()
	if err := d.addServers(); err != nil {
		return nil, err
	}
	if err := d.addSetup(); err != nil {
		return nil, err
	}
	d.route(api)
	d.schedule()
	d.watch(api)
	if o.github != "" {
		d.addPublisher(o.github, *api.RestApiId())
	}

	d.output("URL", d.config.URL)
	d.output("Console", d.config.URL+"/")
	d.output("Login", "writ login --env "+o.env.Name+" --url "+d.config.URL)
	// W3005 is a DependsOn that a reference already implies. The CDK writes one for every function's role.
	d.stack.AddMetadata(new("cfn-lint"), map[string]any{"config": map[string]any{"ignore_checks": []string{"W3005"}}})
	awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	return d.stack, nil
}

func (d *deployment) output(name, value string) {
	awscdk.NewCfnOutput(d.stack, &name, &awscdk.CfnOutputProps{Value: &value})
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// excuse suppresses a cdk-nag rule for a construct and what is inside it.
func excuse(c constructs.IConstruct, rule, reason string) {
	cdknag.NagSuppressions_AddResourceSuppressions(c, &[]*cdknag.NagPackSuppression{{Id: new("AwsSolutions-" + rule), Reason: &reason}}, new(true))
}

func minutes(n float64) awscdk.Duration { return awscdk.Duration_Minutes(&n) }
func days(n float64) awscdk.Duration    { return awscdk.Duration_Days(&n) }
