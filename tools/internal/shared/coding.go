package shared

import (
	"github.com/officed/officed/office/coding"
	"github.com/officed/officed/office/people"
	"github.com/officed/officed/perms"
	"github.com/officed/officed/tools/kit"
)

// OnCodingSession is the target of a tool that names a coding session. Those
// who hold see may know of it.
func OnCodingSession[In any](see perms.Permission, id func(*In) coding.SessionID) kit.Finder[In] {
	return kit.OnRecord("coding_session", see, func(v *kit.View, in *In) (string, people.ID, bool) {
		if s, ok := coding.GetSession(v, id(in)); ok && s.Visible(v) {
			return string(s.ID), s.Agent, true
		}
		return "", "", false
	})
}
