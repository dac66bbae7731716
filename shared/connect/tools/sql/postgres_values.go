package sql

import (
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"writ/shared/base/value"
)

// session is a PostgreSQL connection and its table of types.
type session struct {
	conn  *pgconn.PgConn
	types *pgtype.Map
}

// element gives the type of an array's items, or 0.
func (s session) element(oid uint32) uint32 {
	if known, ok := s.types.TypeForOID(oid); ok {
		if array, ok := known.Codec.(*pgtype.ArrayCodec); ok {
			return array.ElementType.OID
		}
	}
	return 0
}

var escapeItem = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// encode writes a list as an array and a map as JSON, except where the parameter's type says otherwise.
func (s session) encode(oid uint32, val any) string {
	if data, ok := toBytes(val); ok && oid == pgtype.ByteaOID {
		return `\x` + hex.EncodeToString(data)
	}
	list, ok := val.([]any)
	if !ok || oid == pgtype.JSONOID || oid == pgtype.JSONBOID || oid == pgtype.TextOID {
		return value.Text(val)
	}
	items := make([]string, len(list))
	for i, item := range list {
		if items[i] = "NULL"; item != nil {
			items[i] = `"` + escapeItem.Replace(s.encode(s.element(oid), item)) + `"`
		}
	}
	return "{" + strings.Join(items, ",") + "}"
}

// decode keeps PostgreSQL's own text for whatever has no exact JSON form.
func (s session) decode(oid uint32, text string) any {
	scan := func(into any) bool { return s.types.Scan(oid, pgtype.TextFormatCode, []byte(text), into) == nil }
	switch oid {
	case pgtype.BoolOID:
		return text == "t"
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.NumericOID:
		return number(text)
	case pgtype.Float4OID, pgtype.Float8OID:
		f, _ := strconv.ParseFloat(text, 64)
		return fromFloat(f)
	case pgtype.JSONOID, pgtype.JSONBOID:
		if value, err := value.Decode([]byte(text)); err == nil {
			return value
		}
	case pgtype.ByteaOID:
		if data := []byte(nil); scan(&data) {
			return fromBytes(data)
		}
	case pgtype.TimestamptzOID, pgtype.TimestampOID:
		if at := (time.Time{}); scan(&at) {
			return at.UTC().Format(time.RFC3339Nano)
		}
	}
	var texts []*string
	item := s.element(oid)
	if item == 0 || strings.HasPrefix(text, "{{") ||
		s.types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(text), &texts) != nil {
		return text
	}
	list := make([]any, len(texts))
	for i, text := range texts {
		if text != nil {
			list[i] = s.decode(item, *text)
		}
	}
	return list
}

// number gives a number when one reads back as the same digits, and else the text.
func number(text string) any {
	digits := text
	if strings.Contains(text, ".") {
		digits = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(digits, 64); err == nil && strings.Contains(digits, ".") && strconv.FormatFloat(f, 'f', -1, 64) == digits {
		return f
	}
	return text
}
