package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

// workspaceOf gives the context of a deploy of testdata, with settings given as name, value.
func workspaceOf(env string, more ...string) func(string) any {
	context := object{"env": env, "workspace": "testdata"}
	for i := 0; i < len(more); i += 2 {
		context[more[i]] = more[i+1]
	}
	return func(name string) any { return context[name] }
}

type synthesized struct {
	assertions.Template
	t         *testing.T
	resources map[string]struct {
		Type, DeletionPolicy string
		Properties           object
	}
}

// synth requires the stack to be clean under cdk-nag and cfn-lint.
func synth(t *testing.T, context func(string) any) synthesized {
	o, err := readOptions(context)
	require.NoError(t, err)
	o.code = t.TempDir()
	functions, err := os.ReadDir("../functions")
	require.NoError(t, err)
	for _, f := range functions {
		require.NoError(t, os.CopyFS(filepath.Join(o.code, f.Name()), os.DirFS("../functions/"+f.Name())))
	}
	var config struct{ Context object }
	text, err := os.ReadFile("../cdk.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &config))
	out := t.TempDir()
	stack, err := define(awscdk.NewApp(&awscdk.AppProps{Context: &config.Context, Outdir: &out}), o)
	require.NoError(t, err)

	s := synthesized{Template: assertions.Template_FromStack(stack, nil), t: t}
	notes := assertions.Annotations_FromStack(stack)
	assert.NotPanics(t, func() { notes.HasNoError(new("*"), assertions.Match_AnyValue()) })
	assert.NotPanics(t, func() { notes.HasNoWarning(new("*"), assertions.Match_AnyValue()) })
	report, err := filepath.Glob(filepath.Join(out, "AwsSolutions-*NagReport.csv"))
	require.NoError(t, err)
	require.Len(t, report, 1, "cdk-nag has run")
	lint, err := exec.Command("../.tools/aws/venv/bin/cfn-lint", filepath.Join(out, *stack.TemplateFile())).CombinedOutput()
	assert.NoError(t, err, "%s", lint)

	text, err = json.Marshal((*s.ToJSON())["Resources"])
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &s.resources))
	return s
}

func (s synthesized) has(kind string, n float64, properties object) {
	s.t.Helper()
	assert.NotPanics(s.t, func() { s.ResourcePropertiesCountIs(new("AWS::"+kind), properties, &n) })
}

// rights lists a role's statements as "Effect action resource".
func (s synthesized) rights(role string) (lines []string) {
	each := func(v any) []any {
		if list, ok := v.([]any); ok {
			return list
		}
		return []any{v}
	}
	for id, r := range s.resources {
		if !strings.HasSuffix(r.Type, "Policy") || !strings.HasPrefix(r.Type, "AWS::IAM") || !strings.HasPrefix(id, role) {
			continue
		}
		for _, statement := range each(r.Properties["PolicyDocument"].(object)["Statement"]) {
			statement := statement.(object)
			for _, action := range each(statement["Action"]) {
				for _, resource := range each(statement["Resource"]) {
					lines = append(lines, fmt.Sprint(statement["Effect"], " ", action, " ", resource))
				}
			}
		}
	}
	require.NotEmpty(s.t, lines, role)
	return lines
}

func TestEverythingThatAnEnvironmentCanAskFor(t *testing.T) {
	s := synth(t, workspaceOf("prod", "anchors", "compliance", "github", "acme/ops"))

	s.has("Lambda::Function", 8, object{"Runtime": "provided.al2023", "Architectures": []string{"arm64"}, "TracingConfig": object{"Mode": "Active"}})
	s.has("Lambda::Function", 1, object{"FunctionName": "writ-prod_db", "VpcConfig": object{"SubnetIds": []string{"subnet-0123456789abcdef0"}}})
	s.has("ApiGateway::Method", 3, object{"Integration": object{"ResponseTransferMode": "STREAM", "TimeoutInMillis": 900_000}})
	s.has("ApiGateway::Method", 1, object{"AuthorizationType": "AWS_IAM"})
	s.has("ApiGateway::Stage", 1, object{"TracingEnabled": true, "AccessLogSetting": assertions.Match_AnyValue(),
		"MethodSettings": []any{assertions.Match_ObjectLike(&object{"ThrottlingRateLimit": 100})}})
	s.has("DynamoDB::Table", 2, object{
		"DeletionProtectionEnabled": true, "PointInTimeRecoverySpecification": object{"PointInTimeRecoveryEnabled": true}, "SSESpecification": object{"SSEEnabled": true},
	})
	s.has("S3::Bucket", 1, object{"ObjectLockConfiguration": object{"Rule": object{"DefaultRetention": object{"Mode": "COMPLIANCE"}}}})
	s.has("Cognito::UserPool", 1, object{"AdminCreateUserConfig": object{"AllowAdminCreateUserOnly": true}})
	s.has("Events::Rule", 1, object{"ScheduleExpression": "rate(1 minute)"})
	s.has("Events::Rule", 1, object{"EventPattern": object{"source": []string{"aws.states"}}})
	s.has("CloudWatch::Alarm", 11, object{"AlarmActions": assertions.Match_AnyValue()})
	s.has("IAM::Role", 1, object{"AssumeRolePolicyDocument": object{"Statement": []any{assertions.Match_ObjectLike(&object{
		"Condition": object{"StringEquals": object{githubIssuer + ":sub": "repo:acme/ops:ref:refs/heads/main"}},
	})}}})
	for id, r := range s.resources {
		if strings.Contains("AWS::DynamoDB::Table AWS::S3::Bucket AWS::KMS::Key AWS::SecretsManager::Secret AWS::Cognito::UserPool ", r.Type+" ") {
			assert.Contains(t, r.DeletionPolicy, "Retain", id)
		}
	}

	for _, right := range s.rights("") {
		if strings.HasPrefix(right, "Allow dynamodb") && strings.Contains(right, "Journal") {
			assert.Regexp(t, `:(BatchGetItem|Query|PutItem|ConditionCheckItem) `, right)
		}
		if strings.HasPrefix(right, "Allow") && strings.Contains(right, "Anchors") {
			assert.Regexp(t, `:(PutObject|ListBucketVersions) `, right)
		}
	}
	for role, c := range map[string]struct{ may, mayNot []string }{
		"router": {mayNot: []string{"writ/prod", "bedrock", "states:Start"}},
		"planner": {
			may:    []string{`writ/prod/llm-key-\?{6}`, `inference-profile/eu.anthropic.claude`, `bedrock:\*::foundation-model/anthropic.claude`, `eu-west-1::foundation-model/amazon.titan`},
			mayNot: []string{`writ/prod/\*`, "slack-url"},
		},
		"executor": {may: []string{`writ/prod/\*`, "AssumeRole .*role/shared", "function:writ-prod_db"}, mayNot: []string{"prod@", "role/reader", "PutObject .*catalogs"}},
		"triggers": {may: []string{
			`CreateSchedule .*:schedule/writ-prod/\*`, `DeleteSchedule .*:schedule/writ-prod/\*`, `PutRule .*:rule/writ-prod_\*`,
			`PutTargets .*:rule/writ-prod_\*`, `RemoveTargets .*:rule/writ-prod_\*`, `DeleteRule .*:rule/writ-prod_\*`,
		}},
		"reconciler":  {may: []string{"slack-url", "sns:Publish .*:ops", "PutEvents .*event-bus/ops"}, mayNot: []string{"llm-key"}},
		"serverdb":    {may: []string{`writ/prod@db/\*`, "rds:DescribeDBInstances"}, mayNot: []string{"dynamodb", "prod@cloud", "writ/prod/"}},
		"servercloud": {may: []string{"AssumeRole .*role/reader"}},
	} {
		rights := strings.Join(s.rights(role), "\n")
		for _, pattern := range c.may {
			assert.Regexp(t, "(?m)^Allow.*"+pattern, rights, role)
		}
		for _, pattern := range c.mayNot {
			assert.NotRegexp(t, "(?m)^Allow.*"+pattern, rights, role)
		}
	}
	wide := strings.Join(s.rights("servercloud"), "\n")
	for _, pattern := range []string{`dynamodb:\* .*Journal`, `secretsmanager:\* .*:writ-journal/\*$`, `writ/prod/\*`, `writ/prod@db/\*`, `lambda:\* .*:function:writ-\*$`} {
		assert.Regexp(t, "(?m)^Deny.*"+pattern, wide)
	}
}

func TestAnIssuerOfOnesOwnNeedsNoPool(t *testing.T) {
	s := synth(t, workspaceOf("keycloak"))
	s.has("Cognito::UserPool", 0, object{})
	assert.NotContains(t, strings.Join(s.rights("setup"), "\n"), "cognito")
}

func TestRefusals(t *testing.T) {
	for want, context := range map[string]func(string) any{
		"cdk deploy -c env=NAME":         workspaceOf(""),
		"other than local":               workspaceOf("local"),
		`there is no environment "prd"`:  workspaceOf("prd"),
		"nobody could sign in":           workspaceOf("empty"),
		"-c streaming is true or false":  workspaceOf("prod", "streaming", "no"),
		"-c rate is a number from 1 to ": workspaceOf("prod", "rate", "0"),
	} {
		_, err := readOptions(context)
		assert.ErrorContains(t, err, want)
	}
}
