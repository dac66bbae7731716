package storage

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"writ/shared/base/journal"
)

// Anchors is a bucket under Object Lock. An anchor is all in its object's name,
// and versions are listed, so neither an overwrite nor a delete marker hides one.
type Anchors struct{ Bucket }

var _ journal.Anchors = Anchors{}

// Add implements journal.Anchors.
func (a Anchors) Add(ctx context.Context, anchor journal.Anchor) error {
	return a.Put(ctx, anchor.Run+"/"+base64.RawURLEncoding.EncodeToString([]byte(anchor.Key))+"/"+anchor.Hash, nil)
}

// List implements journal.Anchors.
func (a Anchors) List(ctx context.Context, run string) (anchors []journal.Anchor, err error) {
	in := &s3.ListObjectVersionsInput{Bucket: &a.Name}
	if run != "" {
		in.Prefix = new(run + "/")
	}
	for pages := s3.NewListObjectVersionsPaginator(a.S3, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, version := range page.Versions {
			if parts := strings.Split(*version.Key, "/"); len(parts) == 3 {
				if name, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil {
					anchors = append(anchors, journal.Anchor{Run: parts[0], Key: string(name), Hash: parts[2]})
				}
			}
		}
	}
	return slices.Compact(anchors), nil
}
