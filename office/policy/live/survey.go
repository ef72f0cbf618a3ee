package live

import (
	"path/filepath"

	"github.com/officed/officed/office/policy"
	"github.com/officed/officed/office/policy/repo"
	"github.com/officed/officed/perms/file"
)

// surveyed is what a working file held when it was last looked at.
type surveyed struct {
	*file.Detector
	data       []byte
	unreadable bool
}

// survey returns the files that may differ from those in force. One that has
// not changed since the last survey costs only a stat. The caller holds l.mu.
func (l *Policy) survey(inForce policy.Files) ([]string, error) {
	present, differing, err := repo.ListByType(l.cfg.Dir)
	if err != nil {
		return nil, err
	}
	now := make(map[string]*surveyed, len(present))
	for _, name := range present {
		s := l.surveyed[name]
		if s == nil {
			s = &surveyed{Detector: file.NewDetector(filepath.Join(l.cfg.Dir, filepath.FromSlash(name)))}
		}
		now[name] = s
		err := s.Sync(func(data []byte, err error) error {
			s.data, s.unreadable = data, err != nil
			return nil
		})
		if err != nil || s.unreadable || !policy.Same(s.data, inForce[name]) {
			differing = append(differing, name)
			delete(now, name) // so that no large or stray file stays in memory
		} else {
			s.data = inForce[name]
		}
	}
	l.surveyed = now
	for name := range inForce {
		if now[name] == nil {
			differing = append(differing, name)
		}
	}
	return differing, nil
}
