package coding

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/officed/officed/office/runs"
	"github.com/officed/officed/office/sandbox"
	"github.com/officed/officed/office/session"
)

const inSession = `You handed this work on %s to a session of your own, and this is that session. Your last message goes back to the conversation that started it.

The current folder is this session's. If it holds no clone yet, clone the repository into it. Work on a new branch, run the project's checks, commit and push, and open a pull request if the task changes anything. If that waits for approval, end your turn: you are woken here with the outcome. Then report the branch, the pull request's address, and what you did and did not check. If the repository is read only for you, push nothing, and give any change as a diff in your report.`

// brief tells a session what it is, and any other run to what it may hand work.
func brief(v *session.View, job *runs.Job) []runs.Section {
	if c, ok := runs.CastingOf(v, job.Thread); ok {
		return []runs.Section{{Heading: "This coding session", Text: fmt.Sprintf(inSession, c.Repo)}}
	}
	var list strings.Builder
	for _, c := range Usable(v, job.Agent.Account.ID) {
		fmt.Fprintf(&list, "\n- %s: %q, a %s", c.ID, c.Label, c.Kind)
		if c.Repo != "" {
			list.WriteString(" for " + string(c.Repo))
		}
	}
	if list.Len() == 0 {
		return nil
	}
	return []runs.Section{{Heading: "Cloud coding", Text: "With coding_start you can hand coding work to these connections.\n" + list.String()}}
}

const (
	// sessionsDir holds a folder for each session, within an agent's working folder.
	sessionsDir = "coding"
	oldDir      = sessionsDir + "/.old"
	// keepFolders is how long after its end a session's folder stays, with any
	// work that was not pushed.
	keepFolders = 7 * 24 * time.Hour
)

// FolderOf returns the folder of a run's session, if it is in one.
func FolderOf(run *runs.Run) (sandbox.Area, bool) {
	return sandbox.InWork(path.Join(sessionsDir, run.Thread.ID)), run.Thread.Kind == runs.CastKind
}

// enterFolder starts a session's programs in its own folder, and clears away
// those of the agent's old sessions.
func (d *Desk) enterFolder(v *session.View, job *runs.Job, l *runs.Launch) error {
	if job.Thread.Kind != runs.CastKind {
		return nil
	}
	l.Dir = path.Join(sessionsDir, job.Thread.ID)
	// The agent controls its folder, so no state of it may stop a session.
	if work, err := os.OpenRoot(d.with.Sandbox.Folder(job.Agent.Account.ID, job.Audience(v))); err == nil {
		setAside(v, work)
		go func() { // the snapshot must not wait for a large clone
			defer work.Close()
			_ = work.RemoveAll(oldDir) // or else the next session's does it
		}()
	}
	return nil
}

func setAside(v *session.View, work *os.Root) {
	folders, _ := fs.ReadDir(work.FS(), sessionsDir)
	for _, folder := range folders {
		s, ok := GetSession(v, SessionID(folder.Name()))
		if ok && !s.Live() && v.Now().Sub(s.Ended) > keepFolders && work.MkdirAll(oldDir, 0o700) == nil {
			_ = work.Rename(path.Join(sessionsDir, folder.Name()), path.Join(oldDir, folder.Name()))
		}
	}
}
