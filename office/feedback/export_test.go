package feedback

const MaxPerDay = maxPerDay
