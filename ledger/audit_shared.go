package ledger

import (
	"context"
	"sync"
)

// sharedAudit runs one audit at a time. Callers who arrive meanwhile share the
// next one, so each verdict is fresh and a crowd costs two passes at most.
type sharedAudit struct {
	mu   sync.Mutex // guards next, and the callers of every job
	next *auditJob
	last chan struct{} // closed when the newest job has ended
}

type auditJob struct {
	audit
	err     error
	callers map[chan [2]uint64]struct{} // each receives progress
	cancel  context.CancelFunc
	done    chan struct{}
}

// auditShared joins the next audit. The job ends early if all its callers leave.
func (l *Ledger) auditShared(ctx context.Context, sizes []uint64, progress func(checked, total uint64)) (*audit, error) {
	s, updates := &l.audits, make(chan [2]uint64, 1)
	s.mu.Lock()
	if s.next == nil {
		s.next = l.startAudit(s.last)
		s.last = s.next.done
	}
	job := s.next
	job.sizes = append(job.sizes, sizes...)
	job.callers[updates] = struct{}{}
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(job.callers, updates); len(job.callers) == 0 {
			if job.cancel(); s.next == job {
				s.next = nil
			}
		}
	}()
	if progress == nil {
		progress = func(uint64, uint64) {}
	}
	for {
		select {
		case u := <-updates:
			progress(u[0], u[1])
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-job.done:
			progress(job.at.Seq, job.entries)
			return &job.audit, job.err
		}
	}
}

func (l *Ledger) startAudit(previous chan struct{}) *auditJob {
	s := &l.audits
	ctx, cancel := context.WithCancel(l.life)
	job := &auditJob{callers: map[chan [2]uint64]struct{}{}, cancel: cancel, done: make(chan struct{})}
	job.progress = func(checked, total uint64) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for updates := range job.callers {
			select {
			case updates <- [2]uint64{checked, total}:
			default:
			}
		}
	}
	go func() {
		defer close(job.done)
		if previous != nil {
			<-previous
		}
		s.mu.Lock()
		if s.next == job {
			s.next = nil
		}
		s.mu.Unlock()
		if job.err = l.auditStore(ctx, &job.audit); job.err != nil && l.life.Err() != nil {
			job.err = errClosed
		}
	}()
	return job
}
