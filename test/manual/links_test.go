package manual

import (
	"net/url"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

func TestRelativeLinksLeadSomewhere(t *testing.T) {
	m := Read(t, root)
	require.NotEmpty(t, m.Links)
	for _, link := range m.Links {
		to, err := url.Parse(link.Text)
		require.NoError(t, err, link.Where())
		if to.IsAbs() {
			continue
		}
		file := link.Page
		if to.Path != "" {
			file = path.Join(path.Dir(link.Page), to.Path)
		}
		_, err = os.Stat(path.Join(root, file))
		assert.NoError(t, err, link.Where())
		if to.Fragment != "" {
			assert.True(t, slices.Contains(m.Anchors, file+"#"+to.Fragment), "%s: %s has no heading #%s", link.Where(), file, to.Fragment)
		}
	}
}
