package web

import (
	"html/template"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// prose has no parser for HTML, which therefore stays text.
var prose = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100), util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300), util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500), util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700), util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300), util.Prioritized(parser.NewEmphasisParser(), 500),
		),
		parser.WithASTTransformers(util.Prioritized(tame{}, 100)),
	)),
	goldmark.WithExtensions(extension.Linkify, extension.Strikethrough,
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
	goldmark.WithRendererOptions(html.WithHardWraps()),
)

// tame turns images into links, so that showing a text fetches nothing, and
// puts headings below the page's own.
type tame struct{}

func (tame) Transform(doc *ast.Document, _ text.Reader, _ parser.Context) {
	var images []*ast.Image
	_ = ast.Walk(doc, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the walker returns no error
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Image:
			images = append(images, n)
		case *ast.Heading:
			n.Level = min(n.Level+2, 6)
		case *ast.Link, *ast.AutoLink:
			n.SetAttributeString("rel", "noreferrer nofollow")
		}
		return ast.WalkContinue, nil
	})
	for _, image := range images {
		link := ast.NewLink()
		link.Destination = image.Destination
		link.SetAttributeString("rel", "noreferrer nofollow")
		link.AppendChild(link, ast.NewString([]byte("Image: ")))
		for image.HasChildren() {
			link.AppendChild(link, image.FirstChild())
		}
		image.Parent().ReplaceChild(image.Parent(), image, link)
	}
}

// The parser's time grows with the square of these, so a text past one is shown as it is.
const (
	maxMarkupPerBlock = 1000
	maxMarkdownBytes  = 256 << 10
	// maxNestedLines bounds the lines times their depth in lists and quotes.
	maxNestedLines = 250_000
)

func tooIntricate(source string) bool {
	for block := range strings.SplitSeq(source, "\n\n") {
		marks := 0
		for i := range len(block) {
			if strings.IndexByte("[]*_~>`<|-+", block[i]) >= 0 {
				marks++
			}
		}
		if marks > maxMarkupPerBlock || mostCells(block) > len(block) {
			return true
		}
	}
	depth := mostDepth(source)
	return len(source) > maxMarkdownBytes || depth*(depth+strings.Count(source, "\n")) > maxNestedLines
}

// mostDepth bounds how deep lists and quotes nest. Each level takes a space or
// a > at the start of a line, and the parser visits them all on every later
// line, even a blank one.
func mostDepth(source string) (depth int) {
	for line := range strings.Lines(source) {
		start := line[:len(line)-len(strings.TrimLeft(line, " \t>-+*.)0123456789"))]
		depth = max(depth, strings.Count(start, " ")+strings.Count(start, ">")+4*strings.Count(start, "\t"))
	}
	return depth
}

// mostCells bounds the cells of a table in a block. The parser pads each short
// row to the head's width, so a small text could make millions.
func mostCells(block string) int {
	columns, rows := 0, 0
	for line := range strings.Lines(block) {
		if strings.Trim(line, "|-:> \t\r\n\v\f") == "" {
			columns = max(columns, strings.Count(line, "|"))
		}
		rows++
	}
	return columns * rows
}

// markdown renders text that an agent or a person wrote.
func markdown(source string) (template.HTML, error) {
	if tooIntricate(source) {
		return htmlf(`<div class="prose text">%s</div>`, source), nil
	}
	var b strings.Builder
	err := prose.Convert([]byte(source), &b)
	return template.HTML(`<div class="prose">` + strings.ReplaceAll(b.String(), "<pre>", `<pre tabindex="0">`) + `</div>`), err
}
