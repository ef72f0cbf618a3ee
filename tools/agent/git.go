package agent

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/officed/officed/internal/fault"
	"github.com/officed/officed/internal/httpx"
	"github.com/officed/officed/office/repos"
	"github.com/officed/officed/office/repos/gitwire"
	"github.com/officed/officed/tools"
)

var errNotGit = fault.New(fault.NotFound, "only git's smart HTTP protocol is served here, at /git/<owner>/<repo>.git").
	Advise("Use git clone, fetch or push. Large file storage is not passed on.").Because("path")

// Git serves git's smart HTTP protocol at a path that is <owner>/<repo>.git/…
// and no more. Each request is one call of this table.
func Git(gate *tools.Gate, path string) http.Handler {
	return gate.Git(Name, func(w http.ResponseWriter, r *http.Request, call *tools.GitRequest) {
		owner, rest, _ := strings.Cut(path, "/")
		name, rest, _ := strings.Cut(rest, "/")
		x := gitExchange{call, w, r, RepoInput{owner + "/" + name}}
		switch r.Method + " " + rest {
		case "GET info/refs":
			x.advertise()
		case "POST " + string(gitwire.UploadPack):
			x.fetch()
		case "POST " + string(gitwire.ReceivePack):
			x.push()
		default:
			x.Fail(x.Reject("", errNotGit))
		}
	})
}

type gitExchange struct {
	*tools.GitRequest
	w    http.ResponseWriter
	r    *http.Request
	repo RepoInput
}

func (x gitExchange) v2() bool { return strings.Contains(x.r.Header.Get("Git-Protocol"), "version=2") }

func (x gitExchange) call(tool string, in any, content io.Reader) (tools.Result, *tools.Error) {
	args, err := json.Marshal(in)
	if err != nil {
		return tools.Result{}, x.Reject(tool, fault.New(fault.Invalid, "the names of repositories and refs must be UTF-8").Because("protocol"))
	}
	return x.Call(tool, args, content)
}

// content returns the request's body, which git compresses if it sees fit.
func (x gitExchange) content() (io.Reader, error) {
	switch x.r.Header.Get("Content-Encoding") {
	case "", "identity":
		return x.Body, nil
	case "gzip", "x-gzip":
		if plain, err := gzip.NewReader(x.Body); err == nil {
			return plain, nil
		}
	}
	return nil, fault.New(fault.Invalid, "the request's body must be plain, or gzip as its header says").Because("protocol")
}

func (x gitExchange) advertise() {
	service := gitwire.Service(x.r.URL.Query().Get("service"))
	if service == "" {
		x.Fail(x.Reject(toolGitRefs, errNotGit))
	} else if result, f := x.call(toolGitRefs, gitRefsInput{x.repo, service, x.v2()}, nil); f != nil {
		x.Fail(f)
	} else {
		x.relay(service.MediaType("advertisement"), result.Download.Content)
	}
}

func (x gitExchange) fetch() {
	content, err := x.content()
	if err != nil {
		x.Fail(x.Reject(toolGitFetch, err))
		return
	}
	result, f := x.call(toolGitFetch, gitFetchInput{RepoInput: x.repo, V2: x.v2()}, content)
	switch {
	case f == nil:
		x.relay(gitwire.UploadPack.MediaType("result"), result.Download.Content)
	case f.Code == fault.Unavailable || f.Code == fault.Limit:
		// git has been let in, and would now show only a status's number.
		x.w.Header().Set("Content-Type", gitwire.UploadPack.MediaType("result"))
		_ = gitwire.WriteError(x.Reply, f.Message) // the call is recorded; a client that has left needs nothing more
	default:
		x.Fail(f)
	}
}

// relay passes the forge's answer on as it comes, so that git shows its progress.
func (x gitExchange) relay(mediaType string, answer io.ReadCloser) {
	defer answer.Close()
	x.w.Header().Set("Content-Type", mediaType)
	if _, err := io.CopyBuffer(httpx.Flushing(x.Reply, x.w), answer, make([]byte, 64<<10)); err != nil {
		panic(http.ErrAbortHandler) // so that git cannot take a part for the whole
	}
}

func (x gitExchange) push() {
	var commands *gitwire.Push
	content, err := x.content()
	if err == nil {
		commands, err = gitwire.ReadPush(content)
	}
	if err != nil {
		x.Fail(x.Reject(toolGitPush, err))
		return
	}
	x.w.Header().Set("Content-Type", gitwire.ReceivePack.MediaType("result"))
	if len(commands.Updates) == 0 {
		return // git only tries its credential, and no repository is reached
	}
	result, f := x.call(toolGitPush, gitPushInput{RepoInput: x.repo, Push: *commands}, content)
	// git reads no answer until it has sent the whole pack.
	_, _ = io.CopyN(io.Discard, x.Body, repos.MaxPackBytes)
	switch {
	case f == nil:
		_ = commands.Answer(x.Reply, result.Value.(gitPushed).Report) // as above
	case commands.WantsReport():
		_ = commands.Answer(x.Reply, commands.Refusal(f.Message, f.Recovery))
	default:
		x.Fail(f)
	}
}
