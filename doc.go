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
// # Packages for embedders
//
// A program that needs less imports less. These packages are the API:
//
//   - A ledger alone: ledger, ledger/pgstore and ledger/ledgertest.
//   - Permissions alone: perms, perms/file and perms/tokens.
//   - A guard for an MCP server of your own: tools.
//   - A whole office: officed, office and tools/oauth.
//   - Tools of your own: tools/kit, office/session, office/people and office/policy.
//   - Runtimes: office/runs and office/runners/...
//   - Calling an office: tools/client, or in process with the inputs and results
//     in tools/human, tools/agent, tools/platform and tools/admin.
//   - Testing an office: office/officetest/...
//
// The other packages under office and tools are the built-in features. They can
// be imported, since [office.Office] and the tools' results name their types, but
// their Go names may change in any release. Reach a feature through its tools.
package officed
