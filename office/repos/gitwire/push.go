// Package gitwire reads and writes the parts of git's smart HTTP protocol that
// the office must understand: a push's commands, its report, and a repository's
// branches. It never looks inside a pack.
//
// A push is parsed, checked and then encoded afresh, so a forge is sent nothing
// that the office read differently.
package gitwire

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"github.com/officed/officed/internal/fault"
)

// Service is one direction of the protocol.
type Service string

// The services, as URLs and media types name them.
const (
	UploadPack  Service = "git-upload-pack"
	ReceivePack Service = "git-receive-pack"
)

// MediaType returns the type of a service's "advertisement", "request" or "result".
func (s Service) MediaType(part string) string { return "application/x-" + string(s) + "-" + part }

// The bounds of one push.
const (
	maxUpdates  = 100
	maxRefBytes = 255
	// maxCommandBytes has room for the most refs, and 1,500 ends of a shallow clone.
	// Each push that is under way holds several times its commands in memory.
	maxCommandBytes = 128 << 10
)

// Update moves one ref. An id of zeros means that the ref is absent.
type Update struct {
	Ref string `json:"ref" required:"true" doc:"Its full name."`
	Old string `json:"old" required:"true" doc:"The commit that it must be at."`
	New string `json:"new" required:"true" doc:"The commit to move it to."`
}

// Creates reports whether the ref must not exist yet.
func (u Update) Creates() bool { return strings.Trim(u.Old, "0") == "" }

// Deletes reports whether the ref is to go.
func (u Update) Deletes() bool { return strings.Trim(u.New, "0") == "" }

// Branch returns the name of the branch that is moved, if it is one.
func (u Update) Branch() (string, bool) { return strings.CutPrefix(u.Ref, branchPrefix) }

const branchPrefix = "refs/heads/"

// Push is all that comes before a push's pack.
type Push struct {
	Updates      []Update `json:"updates" doc:"The refs to move."`
	Shallow      []string `json:"shallow,omitempty" doc:"The commits at which a shallow clone ends."`
	Capabilities []string `json:"capabilities,omitempty" doc:"What the client asks of the protocol."`
}

func malformed(format string, args ...any) error {
	return fault.New(fault.Invalid, "the push is malformed: "+format, args...).Advise("Push with git.").Because("protocol")
}

// ReadPush reads a push up to its pack, and no further. One with no updates is
// how git tries its credential before a large push. [Push.Check] judges the rest.
func ReadPush(r io.Reader) (*Push, error) {
	commands := &io.LimitedReader{R: r, N: maxCommandBytes}
	p, lines := new(Push), pktline.NewScanner(commands)
	for lines.Scan() {
		if len(lines.Bytes()) == 0 {
			return p, nil
		}
		line, capabilities, _ := strings.Cut(strings.TrimSuffix(string(lines.Bytes()), "\n"), "\x00")
		if len(p.Updates) == 0 {
			p.Capabilities = strings.Fields(capabilities)
		}
		switch fields := strings.SplitN(line, " ", 3); {
		case line == "push-cert":
			return nil, fault.New(fault.Invalid, "the office passes on no signed push").Advise("Push without --signed.").Because("protocol")
		case len(fields) == 2 && fields[0] == "shallow":
			p.Shallow = append(p.Shallow, fields[1])
		case len(fields) == 3:
			p.Updates = append(p.Updates, Update{Old: fields[0], New: fields[1], Ref: fields[2]})
		default:
			return nil, malformed("a line is not a command")
		}
	}
	if commands.N == 0 {
		return nil, fault.New(fault.Limit, "the push's commands take over %d KiB", maxCommandBytes>>10).
			Advise("Push at most %d refs, from a clone that is whole or is shallow in fewer branches.", maxUpdates).Because("too_large")
	}
	return nil, malformed("its commands are cut off")
}

var objectID = regexp.MustCompile(`^(?:[0-9a-f]{40}|[0-9a-f]{64})$`)

// Check returns why a push cannot be passed on, whoever makes it.
func (p *Push) Check() error {
	switch {
	case len(p.Updates) == 0:
		return malformed("it moves no ref")
	case len(p.Updates) > maxUpdates:
		return fault.New(fault.Limit, "a push moves at most %d refs", maxUpdates).Advise("Push fewer at a time.")
	case p.asks("push-options"):
		// Gitea's options can make a private repository public.
		return fault.New(fault.Invalid, "the office passes on no push options").Advise("Push without -o.").Because("protocol")
	case slices.ContainsFunc(p.Shallow, func(id string) bool { return !objectID.MatchString(id) }):
		return malformed("a shallow line names no commit")
	}
	for i, u := range p.Updates {
		switch {
		case !objectID.MatchString(u.Old) || !objectID.MatchString(u.New) || len(u.Old) != len(u.New) || u.Creates() && u.Deletes():
			return malformed("a command does not have two commit ids")
		case !validRef(u.Ref):
			return malformed("a ref's name is not one that git allows, or is over %d bytes", maxRefBytes)
		case slices.ContainsFunc(p.Updates[:i], func(other Update) bool { return strings.EqualFold(other.Ref, u.Ref) }):
			return malformed("it moves a ref twice")
		}
	}
	return nil
}

func validRef(name string) bool {
	return len(name) <= maxRefBytes && strings.HasPrefix(name, "refs/") && plumbing.ReferenceName(name).Validate() == nil
}

// ValidBranch reports whether git allows a name for a branch.
func ValidBranch(name string) bool { return validRef(branchPrefix + name) }

func (p *Push) asks(capability string) bool { return slices.Contains(p.Capabilities, capability) }

const sideBand = "side-band-64k"

// Encode returns the commands of a push that passed [Push.Check]. It always
// asks for a report, in the form that [ReadReport] reads.
func (p *Push) Encode() []byte {
	capabilities := "\x00 report-status " + sideBand
	for _, harmless := range []string{"atomic", "quiet", "object-format=sha1", "object-format=sha256"} {
		if p.asks(harmless) {
			capabilities += " " + harmless
		}
	}
	var out bytes.Buffer
	lines := pktline.NewEncoder(&out) // no line is too long, and a buffer does not fail
	for _, id := range p.Shallow {
		_ = lines.Encodef("shallow %s", id)
	}
	for _, u := range p.Updates {
		_ = lines.Encodef("%s %s %s%s", u.Old, u.New, u.Ref, capabilities)
		capabilities = ""
	}
	_ = lines.Flush()
	return out.Bytes()
}
