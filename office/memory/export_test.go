package memory

const MaxAgentDrafts = maxAgentDrafts

const MaxRecallBytes = maxRecallBytes
