package storage

import (
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"writ/shared/engine/run"
)

// format is the version of an item's layout. Each item carries its own, since
// entries are never rewritten and two versions overlap during a deploy.
const format = 1

func newItem(pk, sk string) item {
	it := key(pk, sk)
	it["format"] = &types.AttributeValueMemberN{Value: strconv.Itoa(format)}
	return it
}

func checkFormat(items ...item) error {
	for _, it := range items {
		if stored, ok := it["format"].(*types.AttributeValueMemberN); ok {
			if n, err := strconv.Atoi(stored.Value); err != nil || n > format {
				return run.Refuse(run.ErrState, "item %s %s was written by a newer Writ (format %s); deploy that version again", text(it, "pk"), text(it, "sk"), stored.Value)
			}
		}
	}
	return nil
}
