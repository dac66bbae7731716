package pattern

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"writ/shared/base/value"
)

func object(t *testing.T, text string) map[string]any {
	v, err := value.Decode([]byte(text))
	require.NoError(t, err, text)
	return v.(map[string]any)
}

func TestMatches(t *testing.T) {
	event := object(t, `{"source": "aws.ec2", "resources": ["a", "b*c"],
		"detail": {"state": "Stopped", "count": 5, "ip": "10.0.0.9", "owner": null, "tags": [{"key": "team"}]}}`)
	for text, want := range map[string]bool{
		`{"source": ["aws.s3", "aws.ec2"], "resources": ["a"]}`:                true,
		`{"source": ["aws.ec2"], "resources": ["z"]}`:                          false,
		`{"detail": {"count": ["5"]}}`:                                         false,
		`{"detail": {"count": [5], "owner": [null]}}`:                          true,
		`{"detail": {"absent": [null]}}`:                                       false,
		`{"detail.tags": {"key": ["team"]}}`:                                   true,
		`{"source": [{"prefix": "aws."}], "detail.state": [{"suffix": "ed"}]}`: true,
		`{"detail.state": [{"prefix": "stop"}]}`:                               false,
		`{"detail.state": [{"prefix": {"equals-ignore-case": "stop"}}]}`:       true,
		`{"detail.state": [{"equals-ignore-case": "STOPPED"}]}`:                true,
		`{"source": [{"wildcard": "a*2"}]}`:                                    true,
		`{"source": [{"wildcard": "a\\*2"}]}`:                                  false,
		`{"resources": [{"wildcard": "b\\*c"}]}`:                               true,
		`{"source": [{"anything-but": ["aws.ec2", "x"]}]}`:                     false,
		`{"source": [{"anything-but": {"prefix": ["x", "y"]}}]}`:               true,
		`{"absent": [{"anything-but": "x"}]}`:                                  false,
		`{"detail.count": [{"numeric": [">", 0, "<=", 5]}]}`:                   true,
		`{"detail.count": [{"numeric": ["<", 4.5]}]}`:                          false,
		`{"detail.ip": [{"cidr": "10.0.0.0/24"}]}`:                             true,
		`{"detail.ip": [{"cidr": "10.0.1.0/24"}]}`:                             false,
		`{"absent": [{"exists": false}], "source": [{"exists": true}]}`:        true,
		`{"detail": [{"exists": true}]}`:                                       false,
		`{"detail": {"$or": [{"count": [1]}, {"state": ["Stopped"]}]}}`:        true,
		`{"$or": [{"source": ["x"]}, {"resources": ["x"]}]}`:                   false,
	} {
		p, err := Compile(object(t, text))
		require.NoError(t, err, text)
		assert.Equal(t, want, p.Matches(event), text)
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": [{"prefx": "x"}]}`:        `did you mean "prefix"`,
		`{"a": []}`:                      "a lists no values",
		`{"a": {}}`:                      "a is empty",
		`{"a": [["x"]]}`:                 "neither a value nor one operator",
		`{"a": [{"numeric": ["~", 1]}]}`: "numeric takes",
		`{"a": [{"prefix": 1}]}`:         "prefix takes text",
		`{"a": [{"cidr": "10"}]}`:        "ParsePrefix",
	} {
		_, err := Compile(object(t, text))
		assert.ErrorContains(t, err, want, text)
	}
}
