package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	dynamodb "github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"

	"writ/shared/backend/aws/stack"
)

// state is what outlives the stack. CloudFormation names it, so a stack that
// has been destroyed can be deployed again beside what it left.
type state struct {
	journal, data   dynamodb.Table
	bucket, anchors awss3.Bucket
	key             awskms.Key
	mac             awssecretsmanager.Secret
}

// retain keeps a resource unless the deploy that made it fails.
const retain = awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE

const (
	// recoveryDays is how far back DynamoDB can restore, and so how long a deleted large value is kept.
	recoveryDays = 35
	anchorDays   = 3650
)

func (d *deployment) addState() {
	d.journal, d.data = d.table("Journal"), d.table("Data")

	logs := d.newBucket("AccessLogs", &awss3.BucketProps{LifecycleRules: &[]*awss3.LifecycleRule{{Expiration: days(90)}}})
	d.bucket = d.newBucket("Objects", &awss3.BucketProps{
		Versioned: new(true), ServerAccessLogsBucket: logs, ServerAccessLogsPrefix: new("objects/"),
		LifecycleRules: &[]*awss3.LifecycleRule{
			{NoncurrentVersionExpiration: days(recoveryDays), ExpiredObjectDeleteMarker: new(true)},
			{Prefix: new(stack.Transfers), Expiration: days(1), NoncurrentVersionExpiration: days(1)},
		},
	})
	lock := awss3.ObjectLockRetention_Governance(days(anchorDays))
	if d.compliance {
		lock = awss3.ObjectLockRetention_Compliance(days(anchorDays))
	}
	d.anchors = d.newBucket("Anchors", &awss3.BucketProps{
		Versioned: new(true), ObjectLockEnabled: new(true), ObjectLockDefaultRetention: lock,
		ServerAccessLogsBucket: logs, ServerAccessLogsPrefix: new("anchors/"),
	})

	d.key = awskms.NewKey(d.stack, new("SigningKey"), &awskms.KeyProps{
		Description: new("Seals the journal of " + d.config.Name()), RemovalPolicy: retain,
		KeySpec: awskms.KeySpec_ECC_NIST_P256, KeyUsage: awskms.KeyUsage_SIGN_VERIFY,
	})
	// The name is outside the prefix that the executor reads, and is new for each life of the stack.
	d.config.MACSecret = "writ-journal/" + d.config.Env + "/" + *awscdk.Fn_Select(new(2.0), awscdk.Fn_Split(new("/"), d.stack.StackId(), nil))
	d.mac = awssecretsmanager.NewSecret(d.stack, new("JournalKey"), &awssecretsmanager.SecretProps{
		SecretName:  &d.config.MACSecret,
		Description: new("Authenticates the journal of " + d.config.Name() + ". Never rotate or edit it."), RemovalPolicy: retain,
		GenerateSecretString: &awssecretsmanager.SecretStringGenerator{PasswordLength: new(64.0), ExcludePunctuation: new(true)},
	})
	excuse(d.mac, "SMG4", "Every entry ever written is authenticated with this key, so rotating it would make the journal unreadable.")

	c := &d.config
	c.JournalTable, c.DataTable = *d.journal.TableName(), *d.data.TableName()
	c.DataBucket, c.AnchorBucket = *d.bucket.BucketName(), *d.anchors.BucketName()
	c.SigningKey = *d.key.KeyArn()
}

func (d *deployment) table(id string) dynamodb.Table {
	return dynamodb.NewTable(d.stack, &id, &dynamodb.TableProps{
		PartitionKey: &dynamodb.Attribute{Name: new("pk"), Type: dynamodb.AttributeType_STRING},
		SortKey:      &dynamodb.Attribute{Name: new("sk"), Type: dynamodb.AttributeType_STRING},
		BillingMode:  dynamodb.BillingMode_PAY_PER_REQUEST, Encryption: dynamodb.TableEncryption_AWS_MANAGED,
		PointInTimeRecoverySpecification: &dynamodb.PointInTimeRecoverySpecification{PointInTimeRecoveryEnabled: new(true)},
		DeletionProtection:               new(true), RemovalPolicy: awscdk.RemovalPolicy_RETAIN,
	})
}

func (d *deployment) newBucket(id string, props *awss3.BucketProps) awss3.Bucket {
	props.Encryption, props.BlockPublicAccess = awss3.BucketEncryption_S3_MANAGED, awss3.BlockPublicAccess_BLOCK_ALL()
	props.EnforceSSL, props.RemovalPolicy = new(true), retain
	return awss3.NewBucket(d.stack, &id, props)
}
