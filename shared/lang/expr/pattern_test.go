package expr

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPatternsThatConfine(t *testing.T) {
	for pattern, want := range map[string]bool{
		`^[a-z0-9-]+$`: true, `^(a|b)$`: true, `^i-\w{8}$|^\d+$`: true,
		`[a-z]+`: false, `^web-`: false, `^.+$`: false, `^\S+$`: false, `^a|b$`: false, `(?m)^a$`: false,
	} {
		assert.Equal(t, want, TypeOf(object{"type": "string", "pattern": pattern}).Constrained, pattern)
	}
}
