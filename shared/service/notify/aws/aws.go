// Package aws sends notices to SNS and EventBridge. It is apart from package
// notify so that only programs which want it link those SDKs.
package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	snstypes "github.com/aws/aws-sdk-go-v2/service/sns/types"

	"writ/shared/engine/run"
	"writ/shared/lang/catalog"
	"writ/shared/service/notify"
)

// Send delivers a notice as JSON, with the ambient credentials. It fits notify.Outbox.AWS.
func Send(ctx context.Context, to catalog.Notify, n run.Notice) error {
	ambient, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return fmt.Errorf("load the AWS configuration: %w", err)
	}
	if target, err := arn.Parse(to.SNS + to.EventBridge); err == nil {
		ambient.Region = target.Region
	}
	body, err := json.Marshal(n)
	if err != nil {
		return err
	}
	if to.SNS != "" {
		return publish(ctx, sns.NewFromConfig(ambient), to.SNS, n, string(body))
	}
	out, err := eventbridge.NewFromConfig(ambient).PutEvents(ctx, &eventbridge.PutEventsInput{Entries: []eventtypes.PutEventsRequestEntry{{
		EventBusName: &to.EventBridge, Source: new("writ"), DetailType: new("Writ Notice"), Detail: new(string(body)), Time: &n.At,
	}}})
	if err == nil && out.FailedEntryCount > 0 {
		err = fmt.Errorf("the bus %s refused the notice: %s", to.EventBridge, sdk.ToString(out.Entries[0].ErrorMessage))
	}
	return err
}

func publish(ctx context.Context, client *sns.Client, topic string, n run.Notice, body string) error {
	// A subject has to be under 100 characters.
	in := &sns.PublishInput{
		TopicArn: &topic, Subject: new(fmt.Sprintf("%.99s", "Writ: "+notify.Headline(n))), Message: &body,
		MessageAttributes: map[string]snstypes.MessageAttributeValue{"event": {DataType: new("String"), StringValue: &n.Event}},
	}
	if strings.HasSuffix(topic, ".fifo") {
		in.MessageGroupId, in.MessageDeduplicationId = &n.Run, &n.ID
	}
	_, err := client.Publish(ctx, in)
	return err
}
