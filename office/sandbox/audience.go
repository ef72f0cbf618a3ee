package sandbox

import (
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"

	"github.com/officed/officed/office/people"
)

// audiencesDir holds, beside an agent's main folders, those of each other audience.
const audiencesDir = "for"

// Audience names one working folder and home of an agent. A program repeats what
// it finds there, and may take it for orders, so only runs for the same people share them.
type Audience string

// Overseers is the audience of the people who may read all that an agent does.
const Overseers Audience = ""

// AudienceOf returns the audience of some other people, given in order, or of nobody.
func AudienceOf(ids ...people.ID) Audience {
	switch len(ids) {
	case 0:
		return "nobody"
	case 1:
		return Audience(ids[0])
	}
	return Audience(fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, ids))))
}

// Area returns the part of an agent's folders that holds the audience's.
func (a Audience) Area() Area {
	if a == Overseers {
		return Everything
	}
	return Area(path.Join(audiencesDir, string(a)))
}

// Folder returns where on this machine a working folder is. The agent controls
// all in it, so open it only with [os.OpenRoot].
func (h *Host) Folder(agent people.ID, a Audience) string {
	return filepath.Join(h.audienceDir(agent, a), workDir)
}

func (h *Host) audienceDir(agent people.ID, a Audience) string {
	return filepath.Join(h.agentDir(agent), string(a.Area()))
}
