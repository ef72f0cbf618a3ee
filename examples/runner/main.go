// Runner adds a runtime and a tool of its own to an office, and chats with an
// agent that uses both.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/tools/human"
	"github.com/officed/officed/tools/kit"
)

type item struct {
	Name string `json:"name" required:"true" max:"100" doc:"The item to count."`
}

type stock struct {
	Count int `json:"count"`
}

// stockCount is a tool for agents. Any runtime can call it, and so can an
// agent outside the office, if its role template has the capability.
var stockCount = kit.Tool[item, stock]{
	Name: "stock_count", Title: "Count stock", Description: "Says how many of an item are in the warehouse.",
	Permission: "stock.read",
	Read: func(_ *kit.View, in *item) (stock, error) {
		return stock{map[string]int{"bolts": 120, "nuts": 85}[in.Name]}, nil
	},
}

// clerk is a runtime that needs no model. One that does would give
// job.Transport() and an address from job.Models to its client.
type clerk struct{}

func (clerk) Run(ctx context.Context, job *runs.Job) (string, error) {
	name := job.Prompt.New[0].Quoted()
	args, err := json.Marshal(item{name})
	if err != nil {
		return "", err
	}
	result, err := job.Call(ctx, stockCount.Name, args)
	if err != nil {
		return "", runs.Stopped(runs.Failed, "The stock could not be counted.")
	}
	var found stock
	err = json.Unmarshal(result, &found)
	return fmt.Sprintf("We have %d %s.", found.Count, name), err
}

const owner = "owner@example.com"

func run(ctx context.Context, dir string) (err error) {
	config := officed.Config{
		Dir:          dir,
		Runners:      map[string]runs.Runner{"clerk": clerk{}},
		Tools:        map[string][]kit.Declaration{"agent": {stockCount}},
		Capabilities: []policy.Capability{{Name: stockCount.Permission, Description: "Count the stock"}},
	}
	err = officed.Init(dir, officed.Seed{Owner: owner, Options: config.Vocabulary(), Files: policy.Files{
		"roles/storekeeper.yaml": []byte("charter: Keep the stock.\ncapabilities: [stock.read]\n"),
		"agents/sam.yaml":        []byte("name: Sam\nrole: storekeeper\ndepartment: warehouse\nruntime: clerk\n"),
	}})
	if err != nil {
		return err
	}
	server, err := officed.Open(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()

	var sent human.ChatSent
	err = server.Call(ctx, owner, "human", "agent_chat", map[string]any{"slug": "sam", "message": "bolts"}, &sent)
	if err != nil {
		return err
	}
	var done human.RunDetail
	err = server.Call(ctx, owner, "human", "run_get", map[string]any{"id": sent.RunID, "wait_seconds": 30}, &done)
	fmt.Println(done.Status, done.Reply)
	return err
}

func main() {
	dir, err := os.MkdirTemp("", "office")
	if err == nil {
		err = errors.Join(run(context.Background(), filepath.Join(dir, "office")), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}
