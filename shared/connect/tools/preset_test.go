package tools_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/value"
	"writ/shared/connect/tools"
	"writ/shared/connect/tools/toolstest"
	"writ/shared/lang/catalog"
	"writ/shared/lang/workspace"
)

func awsPreset(t *testing.T) (*catalog.Server, *catalog.Tool) {
	files, err := workspace.Read("../../..")
	require.NoError(t, err)
	c, _ := catalog.Parse(files)
	tool, err := c.Tool("aws", "call_aws")
	require.NoError(t, err)
	return c.Servers["aws"], tool
}

func TestAWSPresetEffects(t *testing.T) {
	_, tool := awsPreset(t)
	for want, commands := range map[catalog.Effect][]any{
		catalog.Read: {"aws ec2 describe-instances --region eu-west-1", "aws s3 ls", "aws s3api get-bucket-lifecycle-configuration --bucket a", "aws sts get-caller-identity"},
		catalog.Write: {
			"aws ec2 create-snapshot --volume-id v", "aws secretsmanager get-secret-value --secret-id a", "aws ssm get-parameter --name a --with-decryption",
			"aws sts get-session-token", "aws s3api get-object --bucket a --key b c", "aws ecr get-login-password", "aws secretsmanager batch-get-secret-value",
		},
		catalog.Destroy: {
			"aws ec2 terminate-instances --instance-ids describe-x", "aws s3 rm s3://a/list-b", "aws --region list-x ec2 delete-volume", "aws ec2 'delete-volume'",
			"aws logs put-retention-policy", "aws s3api put-object", "aws ec2 describe-volumes --endpoint-url http://127.0.0.1:1", "aws ec2 describe-volumes --pro''file prod",
			[]any{"aws s3 ls"}, "", nil,
		},
	} {
		for _, command := range commands {
			got, _ := tool.EffectOf(map[string]any{"cli_command": command})
			assert.Equal(t, want, got, command)
		}
	}
}

func TestAWSPresetUnwrapsAnswers(t *testing.T) {
	entry, tool := awsPreset(t)
	remote := toolstest.New(t)
	remote.Add("aws___call_aws", catalog.Destroy, func(_ context.Context, args map[string]any) (any, error) {
		return tools.Schema(`{"result": [` + value.Text(args["cli_command"]) + `]}`), nil
	})
	remote.Add("call_aws", catalog.Destroy, func(context.Context, map[string]any) (any, error) { return "the wrong tool", nil })
	s := toolstest.Lock(t, tools.Options{}, catalog.Endpoint{URL: remote.URL, ToolPrefix: entry.Endpoint.ToolPrefix})
	locked := s.Catalog.Servers["s"].Tools["call_aws"]
	locked.Error, locked.Result = tool.Error, tool.Result
	answering := func(answer string) string { return value.Text(map[string]any{"cli_command": answer}) }

	assert.Equal(t, map[string]any{"a": int64(1)}, s.Call("call_aws", answering(`{"response": {"error": null, "as_json": "{\"a\": 1}"}}`)))
	assert.Equal(t, "a listing", s.Call("call_aws", answering(`{"response": "a listing", "error": null}`)))
	s.Fail("call_aws", answering(`{"response": {"error": "An error occurred (AccessDenied)", "as_json": null}}`), tools.Failed, "AccessDenied")
	s.Fail("call_aws", answering(`{"error": "Error while validating the command"}`), tools.Failed, "validating")
	s.Fail("call_aws", answering(`{"error": "Read timeout on endpoint URL"}`), tools.Lost, "Read timeout")
	s.Fail("call_aws", answering(`{"response": {"error": "An error occurred (InternalError)"}}`), tools.Lost, "InternalError")
	s.Fail("call_aws", answering(`{"response": {"error": null, "as_json": "{}"}}, {"error": "refused"}`), tools.Lost, "refused")
}
