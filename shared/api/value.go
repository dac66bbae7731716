package api

import (
	"encoding/json"
	"fmt"

	"writ/shared/expr"
)

// Object is a JSON object whose integers stay exact.
type Object map[string]any

// UnmarshalJSON implements json.Unmarshaler.
func (o *Object) UnmarshalJSON(data []byte) error {
	value, err := expr.Decode(data)
	fields, ok := value.(map[string]any)
	if err == nil && !ok && value != nil {
		err = fmt.Errorf("expected a JSON object, not %s", expr.Describe(value))
	}
	*o = fields
	return err
}

// MarshalJSON implements json.Marshaler.
func (o Object) MarshalJSON() ([]byte, error) { return expr.Encode(map[string]any(o)) }

// JSON encodes a value of a run. Those can always be encoded.
func JSON(value any) json.RawMessage {
	text, _ := expr.Encode(value)
	return text
}

// Value decodes what may have been left out.
func Value(text json.RawMessage) (any, error) {
	if len(text) == 0 {
		return nil, nil
	}
	return expr.Decode(text)
}
