package api

import (
	"encoding/json"

	"writ/shared/base/value"
)

// Object is a JSON object whose integers stay exact.
type Object = value.Object

// JSON encodes a value of a run. Those can always be encoded.
func JSON(val any) json.RawMessage {
	text, _ := value.Encode(val)
	return text
}

// Value decodes what may have been left out.
func Value(text json.RawMessage) (any, error) {
	if len(text) == 0 {
		return nil, nil
	}
	return value.Decode(text)
}
