package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Bucket is an S3 bucket.
type Bucket struct {
	S3   *s3.Client
	Name string
}

// NewBucket addresses the bucket by path when the endpoint is not AWS's own, which has no name for each bucket.
func NewBucket(config aws.Config, name string) Bucket {
	return Bucket{Name: name, S3: s3.NewFromConfig(config, func(o *s3.Options) {
		o.UsePathStyle, o.DisableLogOutputChecksumValidationSkipped = o.BaseEndpoint != nil, true
	})}
}

// Put stores an object.
func (b Bucket) Put(ctx context.Context, name string, content []byte) error {
	_, err := b.S3.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.Name, Key: &name, Body: bytes.NewReader(content)})
	return err
}

// Get gives an object, or nil if there is none.
func (b Bucket) Get(ctx context.Context, name string) ([]byte, error) {
	content, _, err := b.read(ctx, name, nil)
	return content, err
}

// read fails with the status 304 if the object's ETag is still the one given.
func (b Bucket) read(ctx context.Context, name string, unless *string) (content []byte, etag *string, err error) {
	out, err := b.S3.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.Name, Key: &name, IfNoneMatch: unless})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	content, err = io.ReadAll(out.Body)
	return content, out.ETag, errors.Join(err, out.Body.Close())
}

func (b Bucket) clear(ctx context.Context, prefix string) error {
	for pages := s3.NewListObjectsV2Paginator(b.S3, &s3.ListObjectsV2Input{Bucket: &b.Name, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil || len(page.Contents) == 0 {
			return err
		}
		batch := &types.Delete{Quiet: aws.Bool(true)}
		for _, object := range page.Contents {
			batch.Objects = append(batch.Objects, types.ObjectIdentifier{Key: object.Key})
		}
		out, err := b.S3.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &b.Name, Delete: batch})
		if err != nil {
			return err
		}
		if len(out.Errors) > 0 {
			return fmt.Errorf("deleting %s: %s", aws.ToString(out.Errors[0].Key), aws.ToString(out.Errors[0].Message))
		}
	}
	return nil
}

// Status gives the HTTP status with which AWS refused a call, or zero.
func Status(err error) int {
	if refusal, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return refusal.HTTPStatusCode()
	}
	return 0
}
