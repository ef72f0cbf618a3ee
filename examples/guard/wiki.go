package main

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type readInput struct {
	Project string `json:"project"`
}

type writeInput struct {
	Project string `json:"project"`
	Text    string `json:"text"`
}

type page struct {
	Text string `json:"text"`
}

// newWiki is an ordinary go-sdk server, with one page in memory for each
// project. It knows nothing of permissions or of a ledger.
func newWiki() *mcp.Server {
	var mu sync.Mutex
	pages := map[string]page{}
	server := mcp.NewServer(&mcp.Implementation{Name: "wiki", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "page_read", Description: "Reads a project's page."},
		func(_ context.Context, _ *mcp.CallToolRequest, in readInput) (*mcp.CallToolResult, page, error) {
			mu.Lock()
			defer mu.Unlock()
			return nil, pages[in.Project], nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "page_write", Description: "Replaces a project's page."},
		func(_ context.Context, _ *mcp.CallToolRequest, in writeInput) (*mcp.CallToolResult, page, error) {
			mu.Lock()
			defer mu.Unlock()
			pages[in.Project] = page{in.Text}
			return nil, pages[in.Project], nil
		})
	return server
}
