package backup

const DefaultDir = defaultDir
