package ledger

// TopicEntries is the topic for [Ledger.Watch] that fires after every commit
// that appends an entry.
const TopicEntries = topicEntries
