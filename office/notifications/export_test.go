package notifications

const MaxKept = maxKept
