package sql

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

type statement struct {
	sql    string
	params []any
	// written is set when the SQL is the caller's own.
	written bool
	// returning is the quoted table of an insert, whose new row is wanted.
	returning string
}

func userStatement(args map[string]any) statement {
	text, _ := args["sql"].(string)
	params, _ := args["params"].([]any)
	return statement{sql: text, params: params, written: true}
}

func (s *statement) bind(db database, value any) string {
	s.params = append(s.params, value)
	return db.placeholder(len(s.params))
}

func table(db database, args map[string]any) string {
	name, _ := args["table"].(string)
	parts := strings.SplitN(name, ".", 2)
	for i, part := range parts {
		parts[i] = db.quote(part)
	}
	return strings.Join(parts, ".")
}

func buildExecute(_ database, args map[string]any, _ *outcome) ([]statement, error) {
	return []statement{userStatement(args)}, nil
}

// buildInsert makes a statement for each row, so that a column which a row leaves out gets its default.
func buildInsert(db database, args map[string]any, result *outcome) (statements []statement, err error) {
	rows, several := args["rows"].([]any)
	if several == (args["row"] != nil) {
		return nil, errors.New("give either row or rows")
	}
	if !several {
		rows = []any{args["row"]}
	}
	if len(rows) > result.maxRows {
		return nil, fmt.Errorf("%d rows are more than max_rows (%d); insert them in parts", len(rows), result.maxRows)
	}
	result.rows = []any{}
	for _, item := range rows {
		row, _ := item.(map[string]any)
		s := statement{returning: table(db, args)}
		var columns, values []string
		for _, column := range slices.Sorted(maps.Keys(row)) {
			columns, values = append(columns, db.quote(column)), append(values, s.bind(db, row[column]))
		}
		s.sql = fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", s.returning, strings.Join(columns, ", "), strings.Join(values, ", "))
		if len(row) == 0 {
			s.sql = "INSERT INTO " + s.returning + " DEFAULT VALUES"
		}
		statements = append(statements, s)
	}
	return statements, nil
}

func buildUpdate(db database, args map[string]any, _ *outcome) ([]statement, error) {
	var s statement
	var changes []string
	set, _ := args["set"].(map[string]any)
	for _, column := range slices.Sorted(maps.Keys(set)) {
		changes = append(changes, db.quote(column)+" = "+s.bind(db, set[column]))
	}
	return s.where(db, "UPDATE "+table(db, args)+" SET "+strings.Join(changes, ", "), args)
}

func buildDelete(db database, args map[string]any, _ *outcome) ([]statement, error) {
	return statement{}.where(db, "DELETE FROM "+table(db, args), args)
}

func (s statement) where(db database, head string, args map[string]any) ([]statement, error) {
	where, _ := args["where"].(map[string]any)
	if len(where) == 0 {
		return nil, errors.New("where names no column; to change every row, use execute")
	}
	var conditions []string
	for _, name := range slices.Sorted(maps.Keys(where)) {
		values, isList := where[name].([]any)
		if !isList {
			values = []any{where[name]}
		}
		var marks []string
		for _, value := range values {
			if value != nil {
				marks = append(marks, s.bind(db, value))
			}
		}
		column, condition := db.quote(name), "1 = 0"
		if len(marks) > 0 {
			condition = column + " IN (" + strings.Join(marks, ", ") + ")"
		}
		if len(marks) < len(values) {
			condition = "(" + condition + " OR " + column + " IS NULL)"
		}
		conditions = append(conditions, condition)
	}
	s.sql = head + " WHERE " + strings.Join(conditions, " AND ")
	return []statement{s}, nil
}

// keyword gives the first word of text in upper case. It gives "" behind a nested
// comment, which PostgreSQL and SQLite end at different places.
func keyword(text string) string {
	for {
		text = strings.TrimLeft(text, " \t\r\n\f(")
		switch {
		case strings.HasPrefix(text, "--"):
			text = strings.TrimLeftFunc(text, func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(text, "/*"):
			comment, rest, _ := strings.Cut(text[2:], "*/")
			if strings.Contains(comment+"*", "/*") {
				return ""
			}
			text = rest
		default:
			return strings.ToUpper(strings.TrimSuffix(text, strings.TrimLeftFunc(text, unicode.IsLetter)))
		}
	}
}

// acting matches calls of the PostgreSQL functions that change something even in a read-only
// transaction. It catches mistakes; only the role's privileges stop somebody determined.
var acting = regexp.MustCompile(`(?i)\b(pg_(?:(?:terminate|cancel)_backend|reload_conf|promote|switch_wal|rotate_logfile|` +
	`stat_\w*reset\w*|(?:create|drop|copy)_\w+_(?:slot|point)|replication_slot_advance|logical_slot_get\w+|logical_emit_message|` +
	`wal_replay_(?:pause|resume)|file_(?:write|unlink|rename))|lo_export|dblink\w*)"?\s*\(`)

// checkRead refuses what a read-only transaction would let through, such as COPY TO PROGRAM and VACUUM INTO.
func checkRead(text string) error {
	if !slices.Contains([]string{"SELECT", "WITH", "VALUES", "TABLE", "EXPLAIN", "SHOW", "PRAGMA"}, keyword(text)) {
		return errors.New("query only reads: start with SELECT, WITH, VALUES, TABLE, EXPLAIN, SHOW or PRAGMA, or use execute")
	}
	if match := acting.FindStringSubmatch(text); match != nil {
		return fmt.Errorf("query only reads, and %s does more; use execute", match[1])
	}
	return nil
}
