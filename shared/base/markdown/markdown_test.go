package markdown

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTextStaysText(t *testing.T) {
	assert.Equal(t, `!\[x\](u) \<b\> a\|b \_c\_ list_hosts`, Text("![x](u)\n<b> a|b _c_ list_hosts"))
	assert.Equal(t, "`` a`b ``", Code("a`b"))
	assert.Equal(t, "````json\n```\n![x](u)\n````", Block("json", "```\n![x](u)\n"))
	assert.Equal(t, `**a** !\[x](u) \<img>`, Prose(`**a** !\\[x](u) <img>`))
	assert.Equal(t, "a\n\\```", Prose("a\n```"))
}
