package proposals

const MaxPendingByAgent = maxPendingByAgent
