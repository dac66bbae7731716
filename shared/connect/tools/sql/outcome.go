package sql

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"

	"writ/shared/base/value"
	"writ/shared/connect/tools"
)

// outcome collects what statements give, within the limits.
type outcome struct {
	rows     []any
	count    int64
	bytes    int
	maxRows  int
	expected any
}

// add takes a row that was size bytes in the database. A result past a limit is
// an error, since a playbook would take a truncated one for the whole.
func (o *outcome) add(columns []string, values []any, size int) error {
	if len(o.rows) == o.maxRows {
		return fmt.Errorf("the result has more than %d rows; add a LIMIT, or raise max_rows in the server's config", o.maxRows)
	}
	row := make(map[string]any, len(columns))
	for i, column := range columns {
		if _, taken := row[column]; taken {
			return fmt.Errorf("two columns are called %q; rename one with AS", column)
		}
		row[column], size = values[i], size+len(column)
	}
	if o.bytes += size; o.bytes > tools.MaxResult {
		return fmt.Errorf("the result is larger than %d MiB; select less", tools.MaxResult>>20)
	}
	o.rows = append(o.rows, row)
	return nil
}

func (o *outcome) verify() error {
	if o.expected != nil && value.Text(o.expected) != strconv.FormatInt(o.count, 10) {
		return fmt.Errorf("expect_count is %s but the count was %d; rolled back", value.Text(o.expected), o.count)
	}
	return nil
}

// Bytes are {base64: TEXT} in both directions, so that a row which was read can be put back.
func fromBytes(data []byte) any {
	return map[string]any{"base64": base64.StdEncoding.EncodeToString(data)}
}

func toBytes(value any) ([]byte, bool) {
	fields, _ := value.(map[string]any)
	text, ok := fields["base64"].(string)
	data, err := base64.StdEncoding.DecodeString(text)
	return data, ok && len(fields) == 1 && err == nil
}

// fromFloat spells out what JSON has no number for.
func fromFloat(f float64) any {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strconv.FormatFloat(f, 'g', -1, 64)
	}
	return f
}
