// Guard adds permissions and a ledger to an existing MCP server, without a
// change to its tools. In this folder:
//
//	go run . -mint kim@example.com   # prints a token
//	go run .                         # serves http://127.0.0.1:7421
//	go run . -as kim@example.com     # serves one person over stdio
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/officed/officed/ledger"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/perms/file"
	"github.com/officed/officed/tools"
)

var catalog = perms.MustCatalog(perms.Spec{
	Scopes:      []string{"project"},
	Permissions: []perms.PermissionSpec{{Name: "page.read"}, {Name: "page.write"}},
	Roles: []perms.RoleSpec{
		{Name: "reader", Permissions: []perms.Permission{"page.read"}},
		{Name: "editor", Inherits: "reader", Permissions: []perms.Permission{"page.write"}},
	},
})

func protect(server *mcp.Server, audit *ledger.Ledger, user string) (*tools.Guard, error) {
	access, err := file.Open(catalog, "access.yaml")
	if err != nil {
		return nil, err
	}
	project := tools.ByArgument("project", "project")
	return tools.NewGuard(server, tools.GuardConfig{
		Name: "wiki", Ledger: audit, Check: access.Check,
		Caller: tools.As(user), // over stdio; the HTTP handler goes by tokens
		Tools: map[string]tools.Rule{
			"page_read":  {Permission: "page.read", Target: project, ReadOnly: true},
			"page_write": {Permission: "page.write", Target: project},
		},
	})
}

func main() {
	dir := flag.String("dir", "audit", "the ledger's folder")
	mint := flag.String("mint", "", "print a new token for this person, and exit")
	user := flag.String("as", "", "serve this person over stdio")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, *dir, *mint, *user); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir, mint, user string) (err error) {
	audit, err := ledger.Open(ledger.Config{Dir: dir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, audit.Close()) }()
	server := newWiki()
	guard, err := protect(server, audit, user)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, guard.Close()) }()

	switch {
	case mint != "":
		secret, err := guard.Mint(ctx, mint, time.Now().Format(time.DateTime))
		fmt.Println(secret)
		return err
	case user != "":
		return server.Run(ctx, &mcp.StdioTransport{})
	}
	web := &http.Server{Addr: "127.0.0.1:7421", Handler: guard.Handler(), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { web.Close() })
	return web.ListenAndServe()
}
