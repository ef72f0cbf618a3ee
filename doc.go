// Package officed is an office for AI agents, as an [net/http.Handler].
//
// People and agents work through tools. Each tool takes one scoped permission,
// and each call, refused or not, lands in a hash-chained ledger in the same
// commit as its effect. [Init] makes an office's folder, and [Open] serves it:
//
//	server, err := officed.Open(officed.Config{Dir: "acme", URL: "https://example.com/office"})
//	if err != nil {
//		return err
//	}
//	defer server.Close()
//	mux.Handle("/office/", server)
//
// A program that needs less imports less. Packages ledger and perms each work
// alone, and package tools guards an MCP server of your own with both.
package officed
