package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsscheduler"

	"writ/shared/backend/aws/stack"
)

func (d *deployment) triggerRules() string {
	return d.config.ARN("events", "rule/"+d.config.RulePrefix()+"*")
}

func (r role) fires() {
	c := r.d.config
	r.invokes(stack.Planner, stack.Reconciler)
	r.allow("scheduler:CreateSchedule scheduler:DeleteSchedule", c.ARN("scheduler", "schedule/"+c.Name()+"/*"))
	r.allow("events:PutRule events:PutTargets events:RemoveTargets events:DeleteRule", r.d.triggerRules())
	r.allow("scheduler:ListSchedules events:ListRules", "*")
	r.allow("iam:PassRole", c.RoleARN(c.SchedulerRole()))
}

// allowTriggers makes what schedules and rules need. They themselves follow the catalog, not the stack.
func (d *deployment) allowTriggers() {
	f := d.functions[stack.Triggers]
	group := awsscheduler.NewCfnScheduleGroup(d.stack, new("Schedules"), &awsscheduler.CfnScheduleGroupProps{Name: new(d.config.Name())})
	scheduler := role{d: d, Role: awsiam.NewRole(d.stack, new("SchedulerRole"), &awsiam.RoleProps{
		RoleName: new(d.config.SchedulerRole()),
		AssumedBy: awsiam.NewServicePrincipal(new("scheduler.amazonaws.com"), &awsiam.ServicePrincipalOpts{
			Conditions: &map[string]any{"StringEquals": map[string]string{"aws:SourceAccount": d.config.Account}},
		}),
	})}
	scheduler.invokes(stack.Triggers)
	f.Node().AddDependency(group, scheduler.Role)
	f.AddPermission(new("Rules"), &awslambda.Permission{
		Principal: awsiam.NewServicePrincipal(new("events.amazonaws.com"), nil), SourceArn: new(d.triggerRules()),
	})
}

const githubIssuer = "token.actions.githubusercontent.com"

// addPublisher lets the main branch of a GitHub repository reach the API. What
// it may do there is up to the catalog's grants. An account has one provider for
// an issuer, which no single stack can own, so that has to exist.
func (d *deployment) addPublisher(repository, api string) {
	c := d.config
	account := c
	account.Region = ""
	r := role{d: d, Role: awsiam.NewRole(d.stack, new("PublisherRole"), &awsiam.RoleProps{
		RoleName: new(c.Name() + "-publisher-" + c.Region),
		AssumedBy: awsiam.NewWebIdentityPrincipal(new(account.ARN("iam", "oidc-provider/"+githubIssuer)), &map[string]any{
			"StringEquals": map[string]string{githubIssuer + ":aud": "sts.amazonaws.com", githubIssuer + ":sub": "repo:" + repository + ":ref:refs/heads/main"},
		}),
	})}
	// `writ login` asks who it is before anything is published.
	r.allow("execute-api:Invoke", c.ARN("execute-api", api+"/"+stage+"/POST"+stack.IAMPrefix+"/v1/catalogs"), c.ARN("execute-api", api+"/"+stage+"/GET"+stack.IAMPrefix+"/v1/me"))
	r.allow("cloudformation:DescribeStacks", *d.stack.StackId())
	d.output("PublishRole", *r.RoleArn())
}
