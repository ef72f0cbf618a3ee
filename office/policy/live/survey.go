package live

import (
	"os"
	"path/filepath"

	"github.com/officed/officed/internal/stamp"
	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/perms/file"
)

// surveyed says that a working file is the same as a policy's for as long as it has a stamp.
type surveyed struct {
	stamps repo.Stamps
	policy *policy.Policy
}

// survey returns the files that may differ from those in force. One that has
// not changed since it was last found in force costs only a stat. The caller holds l.mu.
func (l *Policy) survey(current *policy.Policy) (differing []string, err error) {
	now, err := repo.Survey(l.cfg.Dir)
	if err != nil {
		return nil, err
	}
	for name := range l.surveyed.policy.Changes(current) {
		delete(l.surveyed.stamps, name)
	}
	for name := range current.FileNames() {
		if _, present := now[name]; !present {
			differing = append(differing, name)
		}
	}
	for name, s := range now {
		if vouched := s != (stamp.Stamp{}) && s == l.surveyed.stamps[name]; !vouched && !l.holds(name, current.File(name)) {
			differing = append(differing, name)
			delete(now, name)
		}
	}
	l.surveyed = surveyed{now, current}
	return differing, nil
}

// holds reports whether a working file, once it lies still, is a plain one with some contents.
func (l *Policy) holds(name string, contents []byte) (same bool) {
	path := filepath.Join(l.cfg.Dir, filepath.FromSlash(name))
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	_ = file.NewDetector(path).Sync(func(data []byte, err error) error {
		same = err == nil && policy.Same(data, contents)
		return nil
	})
	return same
}
