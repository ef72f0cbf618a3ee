// Embed mounts a whole office under /office of its own mux, with a tool of its
// own. In this folder:
//
//	officed init --dir office --owner sam@example.com
//	go run . &
//	export OFFICED_URL=http://127.0.0.1:8080/office
//	export OFFICED_TOKEN=$(officed token create --dir office --kind human --for sam@example.com --name laptop)
//	officed call headcount --department engineering
package main

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/officed/officed"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/tools/kit"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	listener, err := net.Listen("tcp", "127.0.0.1:8080")
	if err == nil {
		err = serve(ctx, listener, "office")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, listener net.Listener, dir string) error {
	office, err := officed.Open(officed.Config{
		Dir:   dir,
		URL:   "http://" + listener.Addr().String() + "/office",
		Tools: map[string][]kit.Declaration{"human": {headcount}},
	})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/office/", office)
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Your own site\n") })
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	go func() { log.Print(server.Serve(listener)) }()
	<-ctx.Done()
	return office.Close()
}

type headcountInput struct {
	Department string `json:"department" max:"63" doc:"Count this department only."`
}

type headcountResult struct {
	Agents int `json:"agents"`
}

// headcount is checked and recorded like a built-in tool. It is offered over
// MCP, in the JSON API and by officed call.
var headcount = kit.Tool[headcountInput, headcountResult]{
	Name:        "headcount",
	Description: "Counts the agents that you may see.",
	Permission:  policy.OfficeRead,
	Target:      kit.Anywhere[headcountInput](),
	Read: func(v *kit.View, in *headcountInput) (out headcountResult, _ error) {
		visible, _ := v.Agents(policy.OfficeRead)
		for _, agent := range visible {
			if in.Department == "" || agent.Department == in.Department {
				out.Agents++
			}
		}
		return out, nil
	},
}
