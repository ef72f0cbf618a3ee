package officed_test

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// manualPage holds a Markdown file's links, and the anchors of its headings.
type manualPage struct{ links, anchors []string }

// notInAnchor matches what a forge drops from a heading to make its anchor.
var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func readManualPage(t *testing.T, name string) (page manualPage) {
	t.Helper()
	source, err := os.ReadFile(name)
	require.NoError(t, err)
	doc := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(doc, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			page.links = append(page.links, string(node.Destination))
		case *ast.Image:
			page.links = append(page.links, string(node.Destination))
		case *ast.Heading:
			title := strings.ToLower(string(node.Lines().Value(source)))
			page.anchors = append(page.anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-"))
		}
		return ast.WalkContinue, nil
	}))
	return page
}

func readManual(t *testing.T) map[string]manualPage {
	t.Helper()
	pages := map[string]manualPage{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		names, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, names, pattern)
		for _, name := range names {
			pages[name] = readManualPage(t, name)
		}
	}
	return pages
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages := readManual(t)
	for name, page := range pages {
		for _, link := range page.links {
			to, err := url.Parse(link)
			require.NoError(t, err, name)
			if to.IsAbs() {
				continue
			}
			target := name
			if to.Path != "" {
				target = filepath.Join(filepath.Dir(name), to.Path)
			}
			_, err = os.Stat(target)
			if assert.NoError(t, err, "%s links to %s", name, link) && to.Fragment != "" {
				assert.Contains(t, pages[target].anchors, to.Fragment, "%s links to %s", name, link)
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	pages := readManual(t)
	for name := range pages {
		if filepath.Dir(name) == "docs" {
			assert.Contains(t, pages["README.md"].links, filepath.ToSlash(name))
		}
	}
}
