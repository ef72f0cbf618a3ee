package ledger

import "sync"

// topicEntries fires after every commit that appends.
const topicEntries = "$entries"

type watchers struct {
	mu     sync.Mutex
	topics map[string]map[chan struct{}]struct{}
}

// Watch returns a channel that receives after each commit that called
// [Tx.Notify] with the topic, and a function that ends the watch. Signals
// coalesce, so watch first, then read state, then wait. The channel is never closed.
func (l *Ledger) Watch(topic string) (<-chan struct{}, func()) {
	w := &l.watchers
	ch := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.topics[topic] == nil {
		w.topics[topic] = map[chan struct{}]struct{}{}
	}
	w.topics[topic][ch] = struct{}{}
	return ch, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.topics[topic], ch)
		if len(w.topics[topic]) == 0 {
			delete(w.topics, topic)
		}
	}
}

func (w *watchers) fire(topics []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, topic := range topics {
		wakeAll(w.topics[topic])
	}
}

// fireAll is for when a commit may have landed unannounced.
func (w *watchers) fireAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, set := range w.topics {
		wakeAll(set)
	}
}

func wakeAll(set map[chan struct{}]struct{}) {
	for ch := range set {
		select {
		case ch <- struct{}{}:
		default:
		}
	}
}
