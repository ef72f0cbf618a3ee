package live

import "context"

// Sync is [Policy.Reload] for some files only, as the watcher does it.
func (l *Policy) Sync(ctx context.Context, files ...string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.load(ctx, append([]string{}, files...), settleTime)
}

// CacheFrom is the size of the smallest policy that is cached.
const CacheFrom = cacheFrom
