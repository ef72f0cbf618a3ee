package policy

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/officed/officed/internal/yamlfile"
)

// Backups is the key "backups" of office.yaml.
type Backups struct {
	// Every is the time between scheduled backups, or zero if there are none.
	Every time.Duration
	// Recipients are the age public keys to which backups are encrypted.
	Recipients []string
	// Keep is how many scheduled backups are kept.
	Keep int
	// Dir is where backups go. It is absolute, or within the office's folder.
	Dir string
}

var backupsMapping = newMapping(keys[Backups]{
	"every":      func(b *Backups, v value) { b.Every = readPeriod(v) },
	"recipients": func(b *Backups, v value) { b.Recipients = readSet(v, readRecipient) },
	"keep":       func(b *Backups, v value) { b.Keep = readCount(v) },
	"dir": func(b *Backups, v value) {
		if b.Dir = strings.TrimSpace(v.Text()); strings.HasPrefix(b.Dir, "~") {
			v.Errorf("dir cannot start with ~, which only a shell expands; write the full path")
		}
	},
}, "recipients")

func (o *Office) readBackups(v value) {
	o.Backups = Backups{Every: 24 * time.Hour, Keep: 7}
	list := backupsMapping.read(&o.Backups, v).Get("recipients")
	if !list.Present() {
		return
	}
	if len(list.List()) == 0 {
		list.Errorf("recipients must list a public key; officed backup-key makes one")
	}
	if post := strings.Count(strings.Join(o.Backups.Recipients, " "), "age1pq1"); post > 0 && post < len(o.Backups.Recipients) {
		list.Errorf("recipients must all be post-quantum keys, or none of them")
	}
}

// readRecipient never repeats what it refuses, which may be a private key.
func readRecipient(v value) string {
	key := strings.ToLower(v.Word())
	if all, err := age.ParseRecipients(strings.NewReader(key)); err != nil || len(all) != 1 {
		v.Errorf("a recipient is a public key that starts with age1; its private key stays out of the office")
		return ""
	}
	return key
}

var period = regexp.MustCompile(`^([1-9][0-9]{0,3}) ?(m|h|d)$`)

func readPeriod(v value) time.Duration {
	text := v.Word()
	match := period.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		v.Errorf("%s is not a time such as 30m, 6h or 1d", yamlfile.Quote(text))
		return 0
	}
	n, _ := strconv.Atoi(match[1])
	return time.Duration(n) * map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}[match[2]]
}
